import django
from django.conf import settings

settings.configure(
    DEBUG=True,
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    INSTALLED_APPS=["django.contrib.contenttypes"],
)
django.setup()
from django.contrib.contenttypes.models import ContentType
from django.db import connection
from django.utils.functional import SimpleLazyObject


def count():
    rows = ContentType.objects.all()
    lazy = SimpleLazyObject(rows.count)
    print(len(connection.queries))  # @here


count()
