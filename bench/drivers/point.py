import asyncio, itertools, sys, time

driver, dialect, host, port, user, password, database = sys.argv[1:]
login = dict(host=host, port=int(port), user=user, password=password)
READ, WRITE = "SELECT balance, note FROM bench_account WHERE id = %s", "UPDATE bench_account SET writes = writes + 1 WHERE id = %s"

def db_api(db):  # which starts transactions by itself
    def run(key, *statements):
        cursor = db.cursor()
        for sql in statements:
            cursor.execute(sql, (key,))
            assert cursor.fetchone() if sql is READ else cursor.rowcount == 1
        db.commit()
    return lambda key: run(key, READ), lambda key: run(key, WRITE), lambda key: run(key, READ, WRITE)

def with_psycopg2():
    import psycopg2
    return db_api(psycopg2.connect(dbname=database, **login))

def with_psycopg3():
    import psycopg
    return db_api(psycopg.connect(dbname=database, **login))

def with_pymysql():
    import pymysql
    return db_api(pymysql.connect(database=database, **login))

def with_asyncpg():
    import asyncpg
    run = asyncio.new_event_loop().run_until_complete
    async def connect():
        return await asyncpg.create_pool(database=database, min_size=1, **login)
    pool, read, write = run(connect()), READ.replace("%s", "$1"), WRITE.replace("%s", "$1")
    async def both(key):
        async with pool.acquire() as db, db.transaction():
            await db.fetchrow(read, key)
            await db.execute(write, key)
    return lambda key: run(pool.fetchrow(read, key))[0], lambda key: run(pool.execute(write, key)), lambda key: run(both(key))

def with_django():
    import django
    from django.conf import settings
    from django.db import models, transaction
    engine = "django.db.backends." + dialect.replace("postgres", "postgresql")
    settings.configure(USE_TZ=True, TIME_ZONE="UTC", DATABASES={"default": dict(ENGINE=engine, NAME=database, **{k.upper(): v for k, v in login.items()})})
    django.setup()
    class Account(models.Model):
        balance, writes, note = models.BigIntegerField(), models.BigIntegerField(), models.TextField()
        class Meta:
            app_label = "bench"
    def read(key):
        Account.objects.get(pk=key)
    def write(key):
        Account.objects.filter(pk=key).update(writes=models.F("writes") + 1)
    return read, write, transaction.atomic(lambda key: (read(key), write(key)))

def with_sqlalchemy():
    import sqlalchemy as sa
    from sqlalchemy import orm
    url = sa.engine.URL.create("postgresql" if dialect == "postgres" else "mysql+pymysql", user, password, host, port, database)
    sessions = orm.sessionmaker(sa.create_engine(url, future=True), future=True)
    class Account(orm.declarative_base()):
        __tablename__ = "bench_account"
        id, balance, writes, note = sa.Column(sa.BigInteger, primary_key=True), sa.Column(sa.BigInteger), sa.Column(sa.BigInteger), sa.Column(sa.Text)
    def read(key):
        with sessions() as db:
            return db.get(Account, key).note
    def write(key):
        with sessions.begin() as db:
            db.execute(sa.update(Account).where(Account.id == key).values(writes=Account.writes + 1))
    def both(key):
        with sessions.begin() as db:
            db.get(Account, key).writes = Account.writes + 1
    return read, write, both

works = globals()["with_" + driver.lower()]()
for line in sys.stdin:
    work, milliseconds, rows = map(int, line.split())
    end = time.monotonic() + milliseconds / 1000
    for count in itertools.count(1):
        works[work](count * 7919 % rows + 1)
        if time.monotonic() >= end:
            break
    print(count, flush=True)
