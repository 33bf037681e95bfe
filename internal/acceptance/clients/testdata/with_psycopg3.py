import datetime, decimal, logging, sys
import psycopg
from psycopg.types.enum import EnumInfo, register_enum
from psycopg.types.json import Jsonb

db = psycopg.connect(**dict(zip(["host", "port", "user", "password", "dbname"], sys.argv[2:])))

def show(sql, *args, **options):
    c = db.execute(sql, args or None, **options)
    print(c.statusmessage, c.description and ([d.name for d in c.description], c.fetchall()))

show("INSERT INTO author (email, born) VALUES (%s, %s) RETURNING *", "é@x", datetime.date(1970, 1, 2))
show("INSERT INTO book (author_id, title, price, printed, facts) VALUES (%b, %s, %b, %b, %s) RETURNING *",
     5, "T", decimal.Decimal("1.25"), datetime.datetime(2020, 1, 2, tzinfo=datetime.timezone.utc), Jsonb({"a": [1]}), binary=True)
for key in [*range(1, 9), 70000, 2**40, 2**70, 3.0, decimal.Decimal(4), "5", None]:  # prepared at the fifth use, with a type for each size
    show("SELECT title FROM book WHERE id = %s", key)
register_enum(EnumInfo.fetch(db, "mood"), db)
show("SELECT mood, array_agg(mood ORDER BY id) FROM review WHERE id = ANY(%s) GROUP BY 1 ORDER BY 1", [1, 2, 3], binary=True)

c = db.cursor()
c.executemany("INSERT INTO author (email) VALUES (%s) RETURNING id", [(f"m{i}@x",) for i in range(12)], returning=True)
print([c.fetchone() for _ in iter(c.nextset, None)])
db.commit()

db.autocommit = True
# Depending on when the replies come, psycopg logs that the DELETE was skipped, or raises that on top of the error.
logging.getLogger("psycopg").addFilter(lambda record: "pipeline aborted" not in record.getMessage())
try:
    with db.pipeline():  # one implicit transaction
        db.execute("UPDATE tag SET uses = %s", [7])
        db.execute("INSERT INTO book (author_id, title) VALUES (%s, 'lost')", [2])
        db.execute("INSERT INTO author (email) VALUES (%s)", ["a@x"])
        db.execute("DELETE FROM book")
except psycopg.Error as e:
    while isinstance(e, psycopg.errors.PipelineAborted):
        e = e.__context__
    print(e.sqlstate, e.diag.message_detail)
with db.pipeline() as pipeline:
    cursors = [db.execute("UPDATE book SET price = price * 2 WHERE id = %s RETURNING price", [i]) for i in range(1, 9)]
    pipeline.sync()
    print([each.fetchall() for each in cursors])

with db.transaction():
    show("DELETE FROM review WHERE stars = %s", 5)
    with db.transaction() as inner:
        show("DELETE FROM author WHERE id > %s", 1)
        raise psycopg.Rollback(inner)
    with db.cursor("walk") as walk:
        walk.itersize = 3
        print(list(walk.execute("SELECT id, title FROM book WHERE price > %s ORDER BY price DESC, id", [1])))

with c.copy("COPY book (author_id, title, price) FROM STDIN (FORMAT BINARY)") as copy:
    copy.set_types(["int4", "text", "numeric"])
    for i in range(1, 10):
        copy.write_row([i, f"c{i}", decimal.Decimal(i)])
with c.copy("COPY (SELECT id, title FROM book WHERE author_id < %s ORDER BY id) TO STDOUT", [4]) as copy:
    print(list(copy.rows()))
print(list(c.stream("SELECT name, uses FROM tag ORDER BY name")))
c.execute("SELECT count(*) FROM author; UPDATE tag SET uses = 1; SELECT max(id) FROM book")
print(c.fetchall(), c.nextset(), c.rowcount, c.nextset(), c.fetchall())

db.execute("ALTER TABLE book ADD note text")
show("SELECT title FROM book WHERE id = %s", 1)
scan = bytes(range(256)) * 70000
db.execute("UPDATE book SET scan = %b WHERE id = %s", [scan, 3])
print(db.execute("SELECT scan FROM book ORDER BY scan IS NULL LIMIT 1", binary=True).fetchone()[0] == scan)
