# The placement of the tables in catalog_test.go. Partition 100 is on a, 101 on b, 102 on c, and so on.
database: shop
users: {app: secret}
shards:
  a: postgres://owner@127.0.0.1/a
  b: postgres://owner@127.0.0.1/b
  c: postgres://owner@127.0.0.1/c
partitions: {start: 100, count: 12}
tables:
  customer: {strategy: round_robin}
  account:  {strategy: key_affinity, parent: customer, key: customer_id}
  entry:    {strategy: key_affinity, parent: account, key: account_id}
  note:     {strategy: parent_child, parent: customer, key: customer_id}
  orders:   {strategy: hash, key: customer_id}
  visit:    {strategy: hash}
  stock:    {strategy: hash, key: [depot, sku], partition_column: part}
  shelf:    {strategy: round_robin, partition_column: part}
  country:  {strategy: reference}
