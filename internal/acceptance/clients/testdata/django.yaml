tables:
  auth_user:           {strategy: round_robin}
  auth_user_groups:    {strategy: key_affinity, parent: auth_user, key: user_id}
  auth_permission:     {strategy: hash, key: id}
  django_admin_log:    {strategy: key_affinity, parent: auth_user, key: user_id}
  django_session:      {strategy: hash, key: session_key}
  django_content_type: {strategy: reference}
  library_book:        {strategy: key_affinity, parent: auth_user, key: author_id}
  library_review:      {strategy: parent_child, parent: library_book}
  library_tag:         {strategy: hash, key: name}
  library_book_tags:   {strategy: key_affinity, parent: library_book, key: book_id}
