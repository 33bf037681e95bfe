tables:
  authors:    {strategy: round_robin}
  books:      {strategy: key_affinity, parent: authors, key: author_id}
  reviews:    {strategy: parent_child, parent: books}
  tags:       {strategy: hash, key: id}
  books_tags: {strategy: key_affinity, parent: books, key: book_id}
  genres:     {strategy: reference}
