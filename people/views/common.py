"""What the pages of this app share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, cast

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.forms import BaseForm
from django.http import HttpRequest, QueryDict
from django.http.response import HttpResponseBase
from django.views.decorators.cache import never_cache

from files.errors import InputError
from people.models import User

View = Callable[..., HttpResponseBase]
PAGE_SIZE = 50


def account_page(view: View) -> View:
    """Turn `view(request, user, ...)` into a view for those who are signed in."""

    @wraps(view)
    def guarded(request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
        return view(request, cast(User, request.user), **kwargs)

    return never_cache(login_required(guarded))


def posted(request: HttpRequest) -> QueryDict | None:
    return request.POST if request.method == "POST" else None


def page_of(request: HttpRequest, users: QuerySet[User]) -> Page[User]:
    return Paginator(users, PAGE_SIZE).get_page(request.GET.get("page"))


@contextmanager
def reporting(request: HttpRequest, success: str) -> Iterator[None]:
    """Tell on the next page how the change went."""
    try:
        yield
    except InputError as error:
        messages.error(request, str(error))
    else:
        messages.success(request, success)


@contextmanager
def refusals_on(form: BaseForm, field: str | None = None) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        form.add_error(field, str(error))
