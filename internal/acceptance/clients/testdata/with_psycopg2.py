import datetime, decimal, hashlib, io, sys
import psycopg2, psycopg2.extras as extras

db = psycopg2.connect(**dict(zip(["host", "port", "user", "password", "dbname"], sys.argv[2:])))
c = db.cursor()

def show(sql, *args):
    c.execute(sql, args or None)
    print(c.statusmessage, c.rowcount, c.description and ([d[:2] + d[3:6] for d in c.description], c.fetchall()))

show("INSERT INTO author (email, name, born) VALUES (%s, %s, %s) RETURNING *", "é@x", "O'Hara \\", datetime.date(1970, 1, 2))
show("INSERT INTO book (author_id, title, price, printed, facts) VALUES (currval('author_id_seq'), %s, %s, %s, %s) RETURNING *",
     "T", decimal.Decimal("1.25"), datetime.datetime(2020, 1, 2, tzinfo=datetime.timezone.utc), extras.Json({"a": [1]}))
c.executemany("UPDATE book SET price = price + %s WHERE author_id = %s", [(1, 1), (2, 2), (3, 99)])
print(c.rowcount)
print(extras.execute_values(c, "INSERT INTO author (email) VALUES %s RETURNING id, email", [(f"v{i}@x",) for i in range(25)], page_size=10, fetch=True))
extras.execute_values(c, "UPDATE book SET title = v.t FROM (VALUES %s) v (id, t) WHERE book.id = v.id", [(1, "one"), (4, "four"), (7, "seven")])
extras.execute_batch(c, "INSERT INTO book (author_id, title) VALUES (%s, %s)", [(i, f"b{i}") for i in range(1, 20)])
db.commit()

show("SELECT id, title FROM book WHERE id IN %s OR author_id = ANY(%s) ORDER BY id", (1, 4), [3, 9])
show("UPDATE tag SET uses = uses + 1; DELETE FROM review WHERE stars < 3; SELECT sum(uses), (SELECT count(*) FROM review) FROM tag")
for bad in "INSERT INTO author (email) VALUES ('b@x')", "INSERT INTO book_tag VALUES (2, 'none')", "DELETE FROM tag WHERE name = 'old'", "SELECT nme FROM author":
    try:
        with db:
            c.execute(bad)
    except psycopg2.Error as e:
        print(type(e).__name__, e.pgerror, e.diag.constraint_name, e.diag.table_name, e.diag.statement_position)

with db, db.cursor("walk", scrollable=True, withhold=True) as walk:
    walk.execute("SELECT b.id, a.email FROM book b JOIN author a ON a.id = b.author_id ORDER BY b.id")
    print(walk.fetchmany(3))
    db.commit()
    walk.scroll(-2)
    walk.itersize = 5
    print(list(walk))

c.copy_from(io.StringIO("x\t1\ny\t2\nz\t3\n"), "tag")
c.copy_expert("COPY (SELECT * FROM tag ORDER BY name) TO STDOUT CSV HEADER", sys.stdout)
db.commit()

large = db.lobject(0, "wb")
large.write(b"large object")
large.seek(6)
print(db.lobject(large.oid, "rb").read(), large.tell())
large.unlink()
db.commit()

db.set_session(isolation_level="REPEATABLE READ", readonly=True)
show("SELECT count(*), current_setting('transaction_isolation') FROM book")
db.reset()
db.autocommit = True
scan = bytes(range(256)) * 35000
show("INSERT INTO book (author_id, title, scan) VALUES (2, 'big', %s) RETURNING id", scan)
c.execute("SELECT scan FROM book WHERE title = 'big'")
print(hashlib.md5(c.fetchone()[0]).hexdigest(), db.notices, db.get_parameter_status("TimeZone"), db.server_version)
