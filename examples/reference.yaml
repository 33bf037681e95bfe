# Every shard has all countries, so a join with them needs no other shard.
database: shop
users: {app: "${APP_PASSWORD}"}
shards:
  a: ${SHARD_A}    # such as postgres://owner:secret@db-a/shop, or mysql://
  b: ${SHARD_B}
tables:
  country:  {strategy: reference}
  customer: {strategy: round_robin}
