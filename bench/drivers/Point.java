import java.sql.*;
import java.util.Scanner;

public class Point {
    static Connection db;

    public static void main(String[] args) throws SQLException {
        String url = "jdbc:%s://%s:%s/%s".formatted(args[1].equals("postgres") ? "postgresql" : "mariadb", args[2], args[3], args[6]);
        db = DriverManager.getConnection(url, args[4], args[5]);
        for (var in = new Scanner(System.in); in.hasNextInt(); ) {
            int work = in.nextInt();
            long end = System.nanoTime() + in.nextLong() * 1_000_000, rows = in.nextLong(), count = 0;
            do {
                long key = ++count * 7919 % rows + 1;
                switch (work) {
                    case 0 -> read(key);
                    case 1 -> write(key);
                    default -> transact(key);
                }
            } while (System.nanoTime() < end);
            System.out.println(count);
        }
    }

    static void read(long key) throws SQLException {
        try (var query = db.prepareStatement("SELECT balance, note FROM bench_account WHERE id = ?")) {
            query.setLong(1, key);
            if (!query.executeQuery().next()) throw new SQLException("no row");
        }
    }

    static void write(long key) throws SQLException {
        try (var update = db.prepareStatement("UPDATE bench_account SET writes = writes + 1 WHERE id = ?")) {
            update.setLong(1, key);
            update.executeUpdate();
        }
    }

    static void transact(long key) throws SQLException {
        db.setAutoCommit(false);
        read(key);
        write(key);
        db.commit();
        db.setAutoCommit(true);
    }
}
