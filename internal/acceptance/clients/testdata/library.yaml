tables:
  author:   {strategy: round_robin}
  book:     {strategy: key_affinity, parent: author, key: author_id}
  review:   {strategy: parent_child, parent: book}
  tag:      {strategy: hash, key: name}
  book_tag: {strategy: key_affinity, parent: book, key: book_id}
  genre:    {strategy: reference}
