- name: default
  spatial_mapping:
    D1: ["K, 2"]
