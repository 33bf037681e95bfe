import asyncio, datetime, decimal, io, sys
import asyncpg

async def work(db):
    print(await db.fetchrow("INSERT INTO author (email, born) VALUES ($1, $2) RETURNING *", "é@x", datetime.date(1970, 1, 2)))
    await db.executemany("INSERT INTO book (author_id, title, price, facts) VALUES ($1, $2, $3, $4)",
                         [(i % 5 + 1, f"b{i}", decimal.Decimal(i) / 4, '{"a": 1}') for i in range(20)])
    try:
        await db.executemany("INSERT INTO tag (name) VALUES ($1)", [("p",), ("q",), ("old",), ("r",)])  # all or nothing
    except asyncpg.UniqueViolationError as e:
        print(e.constraint_name, e.detail)
    print(await db.fetch("SELECT name FROM tag ORDER BY 1"))
    print(await db.fetch("SELECT id, mood FROM review WHERE mood = ANY($1) ORDER BY id", ["sad", "glad"]))  # looks the type up
    print(await db.fetch("SELECT a, array_agg(b.id ORDER BY b.id) FROM author a JOIN book b ON b.author_id = a.id GROUP BY a.id ORDER BY a.id"))
    print(await db.fetchval("SELECT title FROM book ORDER BY price DESC, id"))  # a portal with a limit of one row
    print(await db.fetchval("UPDATE book SET price = price + 1 WHERE id = $1 RETURNING price", 3))
    print(await db.execute("UPDATE tag SET uses = 2; DELETE FROM review WHERE stars = 2"))
    statement = await db.prepare("SELECT id, price FROM book WHERE author_id = $1 AND price > $2 ORDER BY id")
    print(statement.get_parameters(), statement.get_attributes(), await statement.fetch(2, 0), statement.get_statusmsg())

    async with db.transaction(isolation="repeatable_read"):
        async for book in db.cursor("SELECT id, author_id FROM book WHERE id < $1 ORDER BY id", 9, prefetch=3):
            print(book, await db.fetchval("SELECT email FROM author WHERE id = $1", book["author_id"]))
        cursor = await db.cursor("SELECT id FROM book ORDER BY id DESC")
        print(await cursor.forward(5), await cursor.fetch(2))

    print(await db.copy_records_to_table("review", columns=["book_id", "stars", "mood"], records=[(i, i % 5, "calm") for i in range(1, 12)]))
    out = io.BytesIO()
    print(await db.copy_from_query("SELECT * FROM review WHERE stars > $1 ORDER BY id", 2, output=out, format="csv"), out.getvalue())

    print(await db.fetch("SELECT * FROM tag WHERE name = $1", "old"))
    await db.execute("ALTER TABLE tag ADD note text DEFAULT 'n'")
    print(await db.fetch("SELECT * FROM tag WHERE name = $1", "old"))  # is prepared again
    try:
        await db.fetch("SELECT pg_sleep(30) FROM author", timeout=0.2)
    except asyncio.TimeoutError:
        print("cancelled", await db.fetchval("SELECT count(*) FROM author"))

async def main():
    login = dict(zip(["host", "port", "user", "password", "database"], sys.argv[2:]))
    async with asyncpg.create_pool(min_size=1, max_size=4, **login) as pool:  # which resets each connection that it takes back
        async with pool.acquire() as db:
            await work(db)
        print(await asyncio.gather(*(pool.fetchval("SELECT title FROM book WHERE id = $1", i) for i in range(1, 20))))

asyncio.run(main())
