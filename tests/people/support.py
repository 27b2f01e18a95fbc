from django.contrib.auth import get_user
from django.test import Client
from django.urls import reverse

from people.models import User

PASSWORD = "rings of light"
NEW_PASSWORD = "tracks and worms"


def make_account(name, **fields):
    return User.objects.create_user(name, **{"password": PASSWORD, **fields})


def sign_up(client, name, **fields):
    return client.post(reverse("account_signup"), {"username": name, "password1": PASSWORD, **fields})


def sign_in(client, login, password=PASSWORD, **fields):
    return client.post(reverse("account_login"), {"login": login, "password": password, **fields})


def who(client):
    return get_user(client).username


def signs_in_as(login, password=PASSWORD):
    client = Client()
    sign_in(client, login, password)
    return who(client)


def exists(name):
    return User.objects.filter(username=name).exists()


def reset_password(link):
    """Follow a reset link in a new browser, and return the name that it ends up signed in with."""
    client = Client()
    form_url = client.get(link).get("Location", link)
    client.post(form_url, {"password1": NEW_PASSWORD, "password2": NEW_PASSWORD}, follow=True)
    return who(client)
