; Copies one row from memory to the local data share.
global_load_dwordx2 v[2:3], v[0:1], off
v_add_u32 v4, v4, v5
ds_write_b64 v4, v[2:3]
v_add_u32 v0, v0, v5
