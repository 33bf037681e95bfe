# Ids are dealt over the partitions in turn, so the shards fill evenly.
database: shop
users: {app: "${APP_PASSWORD}"}
shards:
  a: ${SHARD_A}    # such as postgres://owner:secret@db-a/shop, or mysql://
  b: ${SHARD_B}
tables:
  event: {strategy: round_robin}
