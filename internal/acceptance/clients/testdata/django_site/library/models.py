from django.conf import settings
from django.db import models

class Tag(models.Model):
    name = models.CharField(max_length=20, unique=True)

class Book(models.Model):
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="books")
    sequel_of = models.ForeignKey("self", models.SET_NULL, null=True, blank=True)
    title = models.CharField(max_length=50, db_index=True)
    price = models.DecimalField(max_digits=8, decimal_places=2, default=9)
    printed = models.DateTimeField(null=True, blank=True)
    facts = models.JSONField(default=dict, blank=True)
    tags = models.ManyToManyField(Tag)

    class Meta:
        unique_together = [("author", "title")]

class Review(models.Model):
    book = models.ForeignKey(Book, models.CASCADE, related_name="reviews")
    stars = models.PositiveSmallIntegerField()
