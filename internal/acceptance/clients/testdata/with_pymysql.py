import datetime, decimal, sys
import pymysql
from pymysql.constants import CLIENT

host, port, user, password, database = sys.argv[2:]
login = dict(host=host, port=int(port), user=user, password=password, database=database)
db = pymysql.connect(**login)
c = db.cursor()

def show(sql, *args):
    print(c.execute(sql, args or None), c.lastrowid, c.description, c.fetchall())

show("INSERT INTO author (email, name, born) VALUES (%s, %s, %s)", "é@x", "O'Hara \\ 😀", datetime.date(1970, 1, 2))
show("INSERT INTO book (author_id, title, price, printed, facts, scan) VALUES (LAST_INSERT_ID(), %s, %s, %s, %s, %s)",
     "T", decimal.Decimal("1.25"), datetime.datetime(2020, 1, 2, 3, 4, 5, 6), '{"a": [1]}', bytes(range(256)))
show("SELECT * FROM book b JOIN author a ON a.id = b.author_id WHERE b.id = %s", c.lastrowid)
print(c.executemany("INSERT INTO author (email) VALUES (%s)", [(f"m{i}@x",) for i in range(15)]), c.lastrowid)
print(c.executemany("INSERT INTO tag VALUES (%s, %s) ON DUPLICATE KEY UPDATE uses = uses + VALUES(uses)", [("OLD", 1), ("x", 2), ("new", 0)]))
print(c.executemany("UPDATE book SET price = %s WHERE author_id = %s", [(4, 1), (2.5, 2), (3, 99)]))
db.commit()

show("SELECT author_id, count(*), sum(price), avg(price), group_concat(title ORDER BY id) FROM book WHERE id IN %s GROUP BY 1 ORDER BY 1", (1, 2, 4, 7))
for bad in "INSERT INTO author (email) VALUES ('B@x')", "INSERT INTO book_tag VALUES (2, 'none')", "DELETE FROM tag WHERE name = 'old'", "SELECT * FROM nothing":
    try:
        c.execute(bad)
    except pymysql.Error as e:
        print(repr(e))
show("INSERT IGNORE INTO tag (name) VALUES ('old'), ('y')")
print(db.show_warnings())
show("DELETE FROM author WHERE id > 1")
db.rollback()

with db.cursor(pymysql.cursors.SSDictCursor) as walk:
    walk.execute("SELECT b.id, a.id, a.email FROM book b JOIN author a ON a.id = b.author_id ORDER BY b.id DESC")
    print(walk.fetchmany(4))
c.execute("CREATE PROCEDURE twice(INOUT n int) BEGIN SET n = n * 2; SELECT n; END")
print(c.callproc("twice", [21]), c.fetchall(), c.nextset())
show("SELECT @_twice_0")
db.ping()
db.select_db(database)

db = pymysql.connect(**login, autocommit=True, client_flag=CLIENT.MULTI_STATEMENTS | CLIENT.FOUND_ROWS, max_allowed_packet=2**26)
c = db.cursor()
c.execute("UPDATE tag SET uses = 0; SELECT ROW_COUNT(); SELECT max(id) FROM book")
print(c.rowcount, c.nextset(), c.fetchall(), c.nextset(), c.fetchall())
scan = "0123456789" * 1700000
show("INSERT INTO book (author_id, title, scan) VALUES (2, 'big', %s)", scan)
c.execute("SELECT scan FROM book WHERE title = 'big'")
print(c.fetchone()[0] == scan.encode())
