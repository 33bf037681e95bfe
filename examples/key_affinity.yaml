# A customer's orders and their lines stay on its shard. The foreign keys say which columns tie them.
database: shop
users: {app: "${APP_PASSWORD}"}
shards:
  a: ${SHARD_A}    # such as postgres://owner:secret@db-a/shop, or mysql://
  b: ${SHARD_B}
tables:
  customer: {strategy: round_robin}
  orders:   {strategy: key_affinity, parent: customer}
  line:     {strategy: key_affinity, parent: orders}
