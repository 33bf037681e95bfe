import datetime, os, sys, tempfile
import django
from django.conf import settings

dialect, host, port, user, password, database = sys.argv[1:]
work = tempfile.mkdtemp()
sys.path.append(work)
settings.configure(
    DATABASES={"default": dict(ENGINE="django.db.backends." + dialect.replace("postgres", "postgresql"), HOST=host, PORT=port, USER=user, PASSWORD=password, NAME=database)},
    INSTALLED_APPS=["django.contrib." + app for app in "admin auth contenttypes sessions messages sites flatpages redirects".split()] + ["library"],
    MIDDLEWARE=["django.contrib.sessions.middleware.SessionMiddleware", "django.contrib.auth.middleware.AuthenticationMiddleware", "django.contrib.messages.middleware.MessageMiddleware"],
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True, "OPTIONS": {"context_processors": [
        "django.template.context_processors.request", "django.contrib.auth.context_processors.auth", "django.contrib.messages.context_processors.messages"]}}],
    MIGRATION_MODULES={"library": "library_migrations"}, DEFAULT_AUTO_FIELD="django.db.models.BigAutoField",
    ROOT_URLCONF=__name__, ALLOWED_HOSTS=["testserver"], STATIC_URL="/static/", SECRET_KEY="test", SITE_ID=1, USE_TZ=True, TIME_ZONE="UTC")
django.setup()

from django.contrib import admin
from django.contrib.auth.models import Group, Permission, User
from django.core.management import call_command
from django.db import IntegrityError, connection, models, transaction
from django.db.models import Avg, Count, Exists, F, Max, OuterRef, Q, Subquery, Sum, Window, functions
from django.test import Client
from django.urls import path
from library.models import Book, Review, Tag

admin.site.register(Book, search_fields=["title", "tags__name"], list_display=["title", "author"], list_filter=["author"], date_hierarchy="printed")
urlpatterns = [path("admin/", admin.site.urls)]

os.mkdir(work + "/library_migrations")
open(work + "/library_migrations/__init__.py", "w").close()
call_command("makemigrations", "library", verbosity=0)
call_command("migrate")

day = datetime.datetime(2020, 1, 31, tzinfo=datetime.timezone.utc)
editors = Group.objects.create(name="editors")
editors.permissions.set(Permission.objects.filter(content_type__app_label="library"))
tags = [Tag.objects.get_or_create(name=f"t{i % 5}")[0] for i in range(6)]
for i in range(6):
    with transaction.atomic():
        author = User.objects.create(username=f"u{i}", is_staff=True, date_joined=day)
        author.groups.add(editors)
        book = author.books.create(title="First", price=i, printed=day + datetime.timedelta(i), facts={"n": i % 2}, sequel_of=Book.objects.last())
        book.tags.set(tags[:i])
        book.reviews.create(stars=i)
print([b.pk for b in Book.objects.bulk_create(Book(author_id=i % 6 + 1, title=f"B{i}", price=i) for i in range(12))])
books = list(Book.objects.filter(title__startswith="B").order_by("id"))
for book in books:
    book.price, book.author_id = book.price * 2, book.id % 3 + 1
Book.objects.bulk_update(books, ["price", "author"], batch_size=5)
Review.objects.bulk_create(Review(book=book, stars=book.id % 5) for book in books)

def report():
    shelf = Book.objects.order_by("id")
    print([(b.id, b.author.username, b.sequel_of and b.sequel_of.id, sorted(t.name for t in b.tags.all())) for b in shelf.select_related("author", "sequel_of").prefetch_related("tags")[2:9]])
    print(shelf.aggregate(Sum("price"), Avg("reviews__stars"), authors=Count("author", distinct=True), cheap=Count("id", filter=Q(price__lt=5))))
    print([b.id for b in shelf.iterator(chunk_size=4)], list(shelf.datetimes("printed", "month")), shelf.filter(facts__n=1).count())
    for query in (
        User.objects.annotate(n=Count("books"), top=Max("books__reviews__stars")).filter(n__gt=1).order_by("-n", "id").values_list("id", "n", "top"),
        User.objects.annotate(best=Subquery(Book.objects.filter(author=OuterRef("pk")).order_by("-price", "id").values("title")[:1])).order_by("id").values_list("best"),
        shelf.filter(~Exists(Review.objects.filter(book=OuterRef("pk"), stars__gt=2))).exclude(tags__name="t1").values_list("id"),
        shelf.annotate(place=Window(functions.Rank(), partition_by=F("author"), order_by=F("price").desc())).values_list("place"),
        Tag.objects.filter(book__author__groups=editors).distinct().order_by("name").values_list("name"),
        Book.objects.values_list("title").union(Tag.objects.values_list("name")).order_by("title")[:5],
    ):
        print(list(query))

report()
with transaction.atomic():
    print(Book.objects.select_for_update().filter(price__gt=10).order_by("id").first().id, Book.objects.filter(tags__name="t2").update(price=F("price") + 1))
    try:
        with transaction.atomic():
            User.objects.create(username="u3")
    except IntegrityError as e:
        print(e)
    print(sorted(User.objects.get(username="u1").delete()[1].items()))
try:
    Review.objects.create(book_id=999, stars=1)
except IntegrityError as e:
    print(e)

call_command("dumpdata", "library", "auth.User", "auth.Group", "--natural-foreign", output=work + "/all.json", verbosity=0)
call_command("flush", interactive=False)
call_command("loaddata", work + "/all.json")
print(Book.objects.create(author_id=1, title="After the load").id)
report()

for author in User.objects.order_by("id"):
    browser = Client()
    browser.force_login(author)
    print(browser.post("/admin/library/book/add/", {"author": author.id, "title": "Added", "price": 1, "tags": [1, 2]}).status_code, sorted(author.get_all_permissions()))
for page in "?q=t1", "?o=2.1&printed__year=2020", "1/change/", "1/delete/":
    print(browser.get("/admin/library/book/" + page).content.count(b"<li"))

with connection.schema_editor() as editor:  # on filled tables
    code = models.CharField(max_length=9, null=True, unique=True)
    code.contribute_to_class(Review, "code")
    editor.add_field(Review, code)
    editor.alter_unique_together(Book, [("author", "title")], [("title", "price", "author")])
    editor.remove_field(Book, Book._meta.get_field("sequel_of"))
call_command("inspectdb", "library_book", "library_book_tags", "library_review", "auth_user_groups")
