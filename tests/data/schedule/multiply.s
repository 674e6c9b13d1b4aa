; arch: gfx90a
; Multiplies the staged tiles, and stores the product.
ds_read_b64 v[12:13], v10
ds_read_b64 v[14:15], v11
ds_read_b64 v[16:17], v10 offset:512
ds_read_b64 v[18:19], v11 offset:512
v_mfma_f32_16x16x16f16 a[0:3], v[12:13], v[14:15], 0
v_mfma_f32_16x16x16f16 a[0:3], v[16:17], v[18:19], a[0:3]
buffer_store_dwordx4 a[0:3], v0, s[4:7], 0 offen
