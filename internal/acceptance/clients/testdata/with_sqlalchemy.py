import datetime, enum, sys
import sqlalchemy as sa
from sqlalchemy import Column, ForeignKey, Integer, String, func, orm, select
from sqlalchemy.dialects import mysql, postgresql

dialect, host, port, user, password, database = sys.argv[1:]
postgres = dialect == "postgres"
engine = sa.create_engine(sa.engine.URL.create("postgresql" if postgres else "mysql+pymysql", user, password, host, port, database), future=True, pool_pre_ping=True)
Base = orm.declarative_base()
Mood = enum.Enum("Mood", "sad calm glad")

book_tag = sa.Table("book_tag", Base.metadata, Column("book_id", ForeignKey("book.id", ondelete="CASCADE"), primary_key=True), Column("tag", ForeignKey("tag.name"), primary_key=True))

class Genre(Base):
    __tablename__ = "genre"
    id = Column(Integer, primary_key=True)
    name = Column(String(20))

class Author(Base):
    __tablename__ = "author"
    id = Column(Integer, primary_key=True)
    email = Column(String(50), unique=True, nullable=False)
    born = Column(sa.Date, comment="if known")
    version = Column(Integer, nullable=False)
    books = orm.relationship("Book", backref="author", cascade="all, delete-orphan", order_by="Book.id")
    __mapper_args__ = {"version_id_col": version}

class Book(Base):
    __tablename__ = "book"
    id = Column(sa.BigInteger, primary_key=True)
    author_id = Column(ForeignKey("author.id"), nullable=False, index=True)
    genre_id = Column(ForeignKey("genre.id"))
    price = Column(sa.Numeric(8, 2), server_default="9.5")
    facts = Column(sa.JSON)
    genre = orm.relationship(Genre)
    tags = orm.relationship("Tag", secondary=book_tag, order_by="Tag.name")
    reviews = orm.relationship("Review", order_by="Review.id")

class Review(Base):
    __tablename__ = "review"
    id = Column(Integer, primary_key=True)
    book_id = Column(ForeignKey("book.id", ondelete="SET NULL"))
    mood = Column(sa.Enum(Mood))

class Tag(Base):
    __tablename__ = "tag"
    name = Column(String(20), primary_key=True)
    uses = Column(Integer, default=0)

for step in Base.metadata.create_all, Base.metadata.drop_all, Base.metadata.create_all, Base.metadata.create_all:
    step(engine)

with orm.Session(engine) as db:
    genres, tags = [Genre(name=n) for n in ("novel", "verse")], [Tag(name=f"t{i}") for i in range(6)]
    db.add_all(genres + tags)
    db.add_all(Author(email=f"a{i}@x", born=datetime.date(1970, 1, i), books=[
        Book(price=i * 3 + j, facts={"n": j}, genre=genres[j % 2], tags=tags[j:i], reviews=[Review(mood=Mood(j + 1))]) for j in range(3)]) for i in range(1, 7))
    db.commit()

    for load in orm.joinedload, orm.selectinload, orm.subqueryload, orm.lazyload:
        db.expunge_all()
        page = db.query(Author).options(load(Author.books).options(load(Book.tags), load(Book.reviews))).order_by(Author.email.desc()).limit(3).offset(1)
        print([(a.id, [(b.id, [t.name for t in b.tags], [r.mood.name for r in b.reviews]) for b in a.books]) for a in page])
    ranked = select(Book.id, func.rank().over(partition_by=Book.genre_id, order_by=Book.price.desc()).label("place")).cte()
    for query in (
        select(Genre.name, func.count(), func.avg(Book.price)).join(Book.genre).group_by(Genre.name).order_by(Genre.name),
        select(Author.id).where(Author.books.any(Book.tags.any(Tag.name == "t3"))).order_by(Author.id),
        select(ranked).where(ranked.c.place < 3).order_by(ranked.c.id),
        select(Book.id).where(Book.facts["n"].as_integer() == 1).order_by(Book.id).limit(2).with_for_update(skip_locked=True),
        select(Book.id).where(Book.id.in_([])).union(select(Review.book_id).where(Review.mood == Mood.glad)).order_by("id"),
    ):
        print(db.execute(query).all())
    print([[b.id for b in part] for part in db.scalars(select(Book).order_by(Book.id).execution_options(yield_per=7)).partitions()])

    db.get(Author, 2).email = "two@x"
    db.get(Book, 1).author = db.get(Author, 3)
    db.delete(db.get(Author, 4))
    db.commit()
    try:
        with db.begin_nested():
            db.add(Author(email="two@x"))
    except sa.exc.IntegrityError as e:
        print(e.orig)
    db.bulk_insert_mappings(Book, [{"author_id": i} for i in (1, 2, 3, 5)])
    db.bulk_update_mappings(Book, [{"id": i, "price": i} for i in (2, 5, 8)])
    print(db.query(Book).filter(Book.author_id == Author.id, Author.born > "1970-01-02").update({"price": Book.price + 1}, synchronize_session="fetch"))
    rows = [{"email": "a1@x", "version": 7}, {"email": "new@x", "version": 1}]
    upsert = (postgresql.insert(Author).values(rows).on_conflict_do_update(index_elements=["email"], set_={"version": 7}) if postgres
              else mysql.insert(Author).values(rows).on_duplicate_key_update(version=7))
    print(db.execute(upsert).rowcount)
    db.commit()
    print(db.execute(select(Author.email, Author.version, func.sum(Book.price)).outerjoin(Author.books).group_by(Author.id).order_by(Author.email)).all())

inspector = sa.inspect(engine)
print(sorted(inspector.get_table_names()), inspector.get_view_names(), inspector.default_schema_name)
reflected = sa.MetaData()
reflected.reflect(engine)
for table in reflected.sorted_tables:
    print(repr(table.name), [(c.name, repr(c.type), c.nullable, c.autoincrement, c.comment) for c in table.columns])
    for kind in "pk_constraint", "foreign_keys", "indexes", "unique_constraints":
        print(getattr(inspector, "get_" + kind)(table.name))
