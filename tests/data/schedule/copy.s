; arch: gfx90a
; Stages the next two tiles in the local data share.
buffer_load_dwordx4 v[2:5], v0, s[0:3], 0 offen
buffer_load_dwordx4 v[6:9], v0, s[0:3], 0 offen offset:1024
s_add_u32 s0, s0, 2048
s_addc_u32 s1, s1, 0
ds_write_b128 v1, v[2:5]
ds_write_b128 v1, v[6:9] offset:1024
