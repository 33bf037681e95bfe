import java.io.*;
import java.math.BigDecimal;
import java.sql.*;
import java.util.*;

public class Jdbc {
    static Connection db;
    static boolean postgres;

    public static void main(String[] args) throws Exception {
        postgres = args[0].equals("postgres");
        String url = "jdbc:%s://%s:%s/%s".formatted(postgres ? "postgresql" : "mariadb", args[1], args[2], args[5]);
        // The defaults, and then the options that guides to performance advise.
        for (String options : List.of("", postgres ? "?reWriteBatchedInserts=true&autosave=conservative" : "?useServerPrepStmts=true&useBulkStmts=true")) {
            db = DriverManager.getConnection(url + options, args[3], args[4]);
            batches("" + options.length());
            queries();
            transactions();
            longData(options.isEmpty() ? 1 << 16 : 17 << 20);
        }
        metadata();
    }

    static void show(ResultSet rows) throws SQLException {
        var all = new ArrayList<String>();
        while (rows.next()) {
            var row = new StringJoiner("|");
            for (int i = 1; i <= rows.getMetaData().getColumnCount(); i++) row.add(rows.getString(i));
            all.add(row.toString());
        }
        System.out.println(all);
    }

    static void show(String sql) throws SQLException { show(db.createStatement().executeQuery(sql)); }

    static void batches(String round) throws SQLException {
        var authors = db.prepareStatement("INSERT INTO author (email, born) VALUES (?, ?)", Statement.RETURN_GENERATED_KEYS);
        var books = db.prepareStatement("INSERT INTO book (author_id, title, price, printed) VALUES (?, ?, ?, ?)");
        var prices = db.prepareStatement("UPDATE book SET price = price + 1 WHERE author_id = ?");
        for (int i = 1; i <= 9; i++) {
            authors.setString(1, "é" + i + "@" + round);
            authors.setDate(2, java.sql.Date.valueOf("1970-01-0" + i));
            authors.addBatch();
            books.setLong(1, i);
            books.setString(2, "b" + i);
            books.setBigDecimal(3, BigDecimal.valueOf(i, 1));
            books.setTimestamp(4, i % 2 == 0 ? null : new Timestamp(1_000_000_000_123L));
            books.addBatch();
            prices.setInt(1, i * 2);
            prices.addBatch();
        }
        for (var batch : List.of(authors, books, prices)) System.out.println(batch == authors || round.equals("0") ? Arrays.toString(batch.executeBatch()) : batch.executeBatch().length);
        show(authors.getGeneratedKeys());

        var mixed = db.createStatement();
        for (String sql : List.of("UPDATE tag SET uses = uses + 1", "INSERT INTO tag (name) VALUES ('old')", "UPDATE review SET stars = stars - 1")) mixed.addBatch(sql);
        try {
            mixed.executeBatch();
        } catch (BatchUpdateException e) {
            System.out.println(e.getSQLState() + Arrays.toString(e.getUpdateCounts()));
        }
        show("SELECT sum(uses), (SELECT sum(stars) FROM review) FROM tag");
        mixed.executeUpdate("INSERT INTO review (book_id, stars) VALUES (1, 1), (5, 2), (7, 3)", new String[] {"id"});
        show(mixed.getGeneratedKeys());
    }

    static void queries() throws SQLException {
        var point = db.prepareStatement("SELECT b.id, a.email, b.price, b.printed FROM book b JOIN author a ON a.id = b.author_id WHERE b.id = ?");
        System.out.println(point.getParameterMetaData().getParameterCount() + point.getMetaData().getColumnTypeName(3));
        for (int id = 5; id <= 12; id++) { // the statement gets a name and binary results on the way
            point.setInt(1, id);
            show(point.executeQuery());
        }
        var limited = db.createStatement();
        limited.setMaxRows(3);
        limited.setQueryTimeout(60);
        show(limited.executeQuery("SELECT id FROM book ORDER BY price DESC, id"));
        show(limited.executeQuery("SELECT {fn ucase(name)} FROM author WHERE born IS NULL OR born < {d '1970-01-01'} ORDER BY id"));

        var editable = db.createStatement(ResultSet.TYPE_SCROLL_INSENSITIVE, ResultSet.CONCUR_UPDATABLE).executeQuery("SELECT id, title FROM book ORDER BY id");
        var columns = editable.getMetaData();
        System.out.println(List.of(columns.getTableName(1), columns.isAutoIncrement(1), columns.isNullable(2), columns.getPrecision(2)));
        editable.absolute(4);
        editable.updateString("title", "edited");
        editable.updateRow();
        show("SELECT id FROM book WHERE title = 'edited'");
    }

    static void transactions() throws SQLException {
        db.setAutoCommit(false);
        db.setTransactionIsolation(Connection.TRANSACTION_READ_COMMITTED);
        var walk = db.prepareStatement("SELECT id FROM author WHERE id < 7 ORDER BY id");
        walk.setFetchSize(2);
        for (var rows = walk.executeQuery(); rows.next(); ) {
            System.out.print(db.createStatement().executeUpdate("UPDATE book SET genre_id = 1 WHERE author_id = " + rows.getInt(1)));
        }
        var mark = db.setSavepoint();
        System.out.println(db.createStatement().executeUpdate("DELETE FROM author"));
        db.rollback(mark);
        db.commit();
        db.setReadOnly(true);
        show("SELECT genre_id, count(*) FROM book GROUP BY 1 ORDER BY 2, 1");
        db.commit();
        db.setReadOnly(false);
        db.setAutoCommit(true);
        System.out.println(db.isValid(60) + " " + db.getTransactionIsolation() + " " + db.getCatalog() + " " + db.getWarnings());
    }

    static void longData(int size) throws SQLException {
        byte[] scan = new byte[size];
        new Random(1).nextBytes(scan);
        var store = db.prepareStatement("UPDATE book SET scan = ?, title = ? WHERE id = 3");
        store.setBinaryStream(1, new ByteArrayInputStream(scan), size);
        store.setCharacterStream(2, new StringReader("stréamed"));
        store.executeUpdate();
        show("SELECT md5(scan), title FROM book WHERE id = 3");
    }

    static void metadata() throws SQLException {
        var meta = db.getMetaData();
        String catalog = db.getCatalog(), schema = postgres ? "public" : null;
        System.out.println(meta.getDatabaseProductName() + meta.getDatabaseProductVersion());
        show(meta.getTables(catalog, schema, "%", new String[] {"TABLE"}));
        show(meta.getColumns(catalog, schema, "book%", "%"));
        for (String table : List.of("book", "book_tag", "review", "tag")) {
            show(meta.getPrimaryKeys(catalog, schema, table));
            show(meta.getImportedKeys(catalog, schema, table));
            show(meta.getExportedKeys(catalog, schema, table));
        }
    }
}
