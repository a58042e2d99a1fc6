import sys

from django.conf import settings
from django.core.management import execute_from_command_line
from django.http import Http404, HttpResponse
from django.urls import path
from django.utils.deprecation import MiddlewareMixin
from stock import Broken, Missing, look_up


class Answers(MiddlewareMixin):
    def process_exception(self, request, exception):
        status = {Missing: 404, Broken: 500}.get(type(exception))
        return status and HttpResponse(status=status)


def gone(request):
    raise Http404


def blocking(request, how):
    return look_up(how)


async def awaiting(request, how):
    return look_up(how)


urlpatterns = [path("gone", gone), path("sync/<how>", blocking), path("async/<how>", awaiting)]
settings.configure(ROOT_URLCONF=__name__, MIDDLEWARE=[f"{__name__}.Answers"], ALLOWED_HOSTS=["*"], SECRET_KEY="test")
if __name__ == "__main__":
    execute_from_command_line(sys.argv)
