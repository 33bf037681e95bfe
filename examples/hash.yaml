# Rows with equal keys share a shard, also across tables, so these two join there.
database: shop
users: {app: "${APP_PASSWORD}"}
shards:
  a: ${SHARD_A}    # such as postgres://owner:secret@db-a/shop, or mysql://
  b: ${SHARD_B}
tables:
  visit: {strategy: hash, key: token}
  click: {strategy: hash, key: token}
