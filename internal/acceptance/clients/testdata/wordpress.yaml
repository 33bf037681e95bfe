tables:
  wp_posts:       {strategy: round_robin}
  wp_postmeta:    {strategy: key_affinity, parent: wp_posts, key: post_id}
  wp_comments:    {strategy: key_affinity, parent: wp_posts, key: comment_post_ID}
  wp_commentmeta: {strategy: key_affinity, parent: wp_comments, key: comment_id}
  wp_term_relationships: {strategy: hash, key: object_id}
  wp_users:       {strategy: reference}
