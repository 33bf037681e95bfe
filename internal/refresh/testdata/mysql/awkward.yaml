tables:
  country: {strategy: reference}
  customer: {strategy: round_robin}
  'order; `--': {strategy: key_affinity, parent: customer}
  sample: {strategy: hash}
  event: {strategy: hash, key: id}
  hit: {strategy: hash, key: page, duplicate_rows: true}
