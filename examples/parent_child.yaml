# An account starts on the shard of the customer that its transaction inserted last, and stays there.
database: shop
users: {app: "${APP_PASSWORD}"}
shards:
  a: ${SHARD_A}    # such as postgres://owner:secret@db-a/shop, or mysql://
  b: ${SHARD_B}
tables:
  customer: {strategy: round_robin}
  account:  {strategy: parent_child, parent: customer}
