from django import template
from django.conf import settings
from django.template import Context
from django.urls import reverse

from people import admission
from people.volunteers import GUEST_SESSION_KEY

register = template.Library()


@register.simple_tag(takes_context=True)
def is_guest(context: Context) -> bool:
    return GUEST_SESSION_KEY in getattr(context.get("request"), "session", {})


@register.simple_tag(takes_context=True)
def may_sign_up(context: Context) -> bool:
    # An error page may be drawn without a request, or before its session is read.
    return hasattr(context.get("request"), "session") and admission.may_sign_up(context["request"])


@register.simple_tag(takes_context=True)
def url_and_back(context: Context, name: str) -> str:
    """The URL of an account page that leads back here or, from another such page, on to where that one leads."""
    request = context.get("request")
    if request is None:
        return reverse(name)
    page = getattr(request.resolver_match, "url_name", None) or ""
    invitation = context.get("invitation")
    if (page, name) == ("account_signup", "account_login") and invitation and invitation.scope:
        back = invitation.get_absolute_url()  # Someone who has an account must still accept it.
    elif page.startswith("account_") or page == "invitation":
        back = request.POST.get("next") or request.GET.get("next")
    else:
        back = request.get_full_path() if page else None
    return reverse(name, query={"next": back} if back else None)


@register.simple_tag(takes_context=True)
def full_url(context: Context, path: str) -> str:
    """For a link that the reader passes on. Not for mail, where the request's Host cannot be trusted."""
    return settings.SITE_URL + path if settings.SITE_URL else context["request"].build_absolute_uri(path)
