tables:
  customer: {strategy: round_robin}
  account: {strategy: key_affinity, parent: customer, key: customer_id}
  booking: {strategy: key_affinity, parent: account, key: account_id}
  annotation: {strategy: key_affinity, parent: booking, key: booking_id}
  card: {strategy: parent_child, parent: customer, key: customer_id}
  tag: {strategy: hash, key: name}
  customer_tag: {strategy: hash, key: customer_id}
  country: {strategy: reference}
