package main

import (
	"context"
	"fmt"
	"strings"
)

// library is an application's schema with every strategy, directory keys and a foreign key across shards.
// Each table has a row for each so many books.
var library = []struct {
	table
	booksEach int
}{
	{table{
		name: "genre", placement: "{strategy: reference}", columns: "id int PRIMARY KEY, name varchar(30) NOT NULL", mostRows: 10,
		filled: "id, name", row: func(i, _ int) string { return fmt.Sprintf("%d, 'genre %[1]d'", i) },
	}, 1},
	{table{
		name: "writer", placement: inTurn, filled: "id, email, name, country, born, mentor_id",
		columns: "id {identity} PRIMARY KEY, email varchar(60) NOT NULL UNIQUE, name varchar(60) NOT NULL, country int NOT NULL, born date, mentor_id bigint",
		row: func(i, n int) string {
			return fmt.Sprintf("%d, 'writer%[1]d@example.com', 'Name %d', %d, '19%02d-03-14', %d", i, scatter(i, n), i%40, i%100, i/2)
		},
	}, 10},
	{table{
		name: "reader", placement: "{strategy: hash}", filled: "handle, name, points",
		columns: "handle varchar(40) PRIMARY KEY, name varchar(60), points int",
		row:     func(i, n int) string { return fmt.Sprintf("'reader %d', 'Name %d', %d", i, scatter(i, n), i%500) },
	}, 10},
	{table{
		name: "book", placement: "{strategy: key_affinity, parent: writer}", filled: "id, writer_id, genre_id, title, price, published, stock",
		columns: "id {identity} PRIMARY KEY, writer_id bigint NOT NULL, genre_id int NOT NULL, title varchar(80) NOT NULL, " +
			"price decimal(8, 2) NOT NULL, published date NOT NULL, stock int NOT NULL, " +
			"FOREIGN KEY (writer_id) REFERENCES writer (id) ON DELETE CASCADE, FOREIGN KEY (genre_id) REFERENCES genre (id)",
		row: func(i, n int) string {
			return fmt.Sprintf("%d, %d, %d, 'The book of %d', %d.%02d, '%d-%02d-01', %d", i, scatter(i, n/10), i%10+1, scatter(i, n), i%97, i%89, 1950+i%70, i%12+1, i%7)
		},
	}, 1},
	{table{
		name: "chapter", placement: "{strategy: key_affinity, parent: book}", filled: "book_id, number, words",
		columns: "book_id bigint NOT NULL, number int NOT NULL, words int NOT NULL, PRIMARY KEY (book_id, number), " +
			"FOREIGN KEY (book_id) REFERENCES book (id) ON DELETE CASCADE",
		row: func(i, _ int) string { return fmt.Sprintf("%d, %d, %d", i-(i+1)%2, (i+1)%2+1, i%5000) },
	}, 1},
	{table{
		name: "review", placement: "{strategy: key_affinity, parent: reader}", filled: "id, book_id, reader, stars, body",
		columns: "id {identity} PRIMARY KEY, book_id bigint NOT NULL, reader varchar(40) NOT NULL, stars int NOT NULL, body varchar(200), " +
			"FOREIGN KEY (book_id) REFERENCES book (id) ON DELETE CASCADE, FOREIGN KEY (reader) REFERENCES reader (handle)",
		row: func(i, n int) string {
			return fmt.Sprintf("%d, %d, 'reader %d', %d, %s", i, scatter(i, n), scatter(i+n, n/10), i%5+1, note)
		},
	}, 1},
	{table{name: "remark", placement: "{strategy: parent_child, parent: writer}", columns: "id {identity} PRIMARY KEY, body varchar(200)"}, 1},
	{table{
		name: "preference", columns: "name varchar(30) PRIMARY KEY, setting varchar(30)", mostRows: 1,
		filled: "name, setting", row: func(int, int) string { return "'theme', 'dark'" },
	}, 1},
}

var libraryRest = []string{
	"CREATE INDEX book_writer ON book (writer_id)", "CREATE INDEX review_book ON review (book_id)", "CREATE INDEX review_reader ON review (reader)",
	"CREATE VIEW shelf AS SELECT b.id, b.writer_id, b.title, g.name AS genre FROM book b JOIN genre g ON g.id = b.genre_id",
}

// libraryPlacement returns the lines under "tables" in shardway's file.
func libraryPlacement() (lines string) {
	for _, tab := range library {
		if tab.placement != "" {
			lines += fmt.Sprintf("  %s: %s\n", tab.name, tab.placement)
		}
	}
	return lines
}

// fillLibrary makes the tables through a target, with rows for so many books.
func fillLibrary(ctx context.Context, d *dialect, t *target, books int) error {
	var create, fill, analyze []string
	for _, tab := range library {
		create = append(create, fmt.Sprintf("CREATE TABLE %s (%s)", tab.name, strings.ReplaceAll(tab.columns, "{identity}", d.identity)))
		fill = append(fill, tab.fill(atMost(tab.mostRows, books/tab.booksEach))...)
		if d.name == "postgres" && strings.Contains(tab.columns, "{identity}") {
			fill = append(fill, fmt.Sprintf("SELECT setval(pg_get_serial_sequence('%s', 'id'), %d)", tab.name, books))
		}
		if tab.row != nil {
			analyze = append(analyze, d.analyze+tab.name)
		}
	}
	if err := execute(ctx, t.Endpoint, append(append(create, libraryRest...), fill...)...); err != nil {
		return err
	}
	for _, store := range t.stores {
		if err := execute(ctx, store, analyze...); err != nil {
			return err
		}
	}
	return nil
}
