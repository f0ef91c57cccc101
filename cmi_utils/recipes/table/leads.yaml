# An example of column rules, for the sales leads of the LG Aimers hackathon. Copy it for your table.
extends: soft_vote
target: is_converted
metric: f1
soft_vote:
  outlier_columns: [lead_desc_length]
rules:
  # Mostly empty, or a copy of another column.
  - rule: drop
    columns:
      - customer_country.1
      - ver_pro
      - business_area
      - business_subarea
      - product_subcategory
      - product_modelname
      - com_reg_ver_win_rate
      - historical_existing_cnt
      - ver_win_ratio_per_bu
      - ver_win_rate_x
      - expected_timeline

  # An address ends with its country, and an owner's leads mostly share one.
  - {rule: split, column: customer_country, separator: /}
  - {rule: fill, column: customer_country, by: lead_owner}

  - {rule: map, column: inquiry_type, values: {others: other, etc.: other}}
  - {rule: map, column: customer_position, values: {others: other}}
  - rule: merge
    columns:
      [customer_country, customer_type, customer_job, customer_position, inquiry_type, product_category]
  - {rule: fill, column: inquiry_type, by: customer_position}
  - {rule: fill, column: inquiry_type, by: customer_type}
  - {rule: drop, columns: [customer_type]}

  - {rule: flag, column: id_strategic_ver, when: {business_unit: ID}}
  - {rule: flag, column: it_strategic_ver, when: {business_unit: IT}}
  - {rule: flag, column: idit_strategic_ver, when: {id_strategic_ver: 1, it_strategic_ver: 1}}
