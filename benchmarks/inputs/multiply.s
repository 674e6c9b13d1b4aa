; Multiplies two tiles from the local data share.
ds_read_b64 v[12:13], v10
ds_read_b64 v[14:15], v11
v_mfma_f32_16x16x16f16 a[0:3], v[12:13], v[14:15], a[0:3]
v_add_u32 v10, v10, v16
v_accvgpr_read_b32 v17, a0
