import secrets

from django.contrib.auth.models import AbstractUser
from django.db import models


def new_pseudonym() -> str:
    return f"v{secrets.token_hex(8)}"


def new_invitation_key() -> str:
    return secrets.token_urlsafe(24)


class User(AbstractUser):
    """An account. `is_staff` makes it an admin of the whole site."""


class Volunteer(models.Model):
    """Whoever casts votes. The row outlives an account, so that its votes stay, without a name."""

    class Kind(models.TextChoices):
        ACCOUNT = "account"
        GUEST = "guest"
        IMPORTED = "imported"
        SIMULATED = "simulated"

    kind = models.CharField(max_length=10, choices=Kind)
    user = models.OneToOneField(User, models.SET_NULL, null=True)
    # Random, so that it tells nothing about the person. Exports show no other name.
    pseudonym = models.CharField(max_length=20, unique=True, default=new_pseudonym)
    # An imported or simulated volunteer's name, which means one person only within its scope.
    name = models.TextField(blank=True)
    scope = models.CharField(max_length=100, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["scope", "name"], condition=~models.Q(scope=""), name="one_volunteer_per_name"
            )
        ]


class Token(models.Model):
    """A key to the API. Only its hash is kept."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)


class Invitation(models.Model):
    """A link that lets people sign up."""

    key = models.CharField(max_length=40, unique=True, default=new_invitation_key)
    makes_admin = models.BooleanField(default=False)
    uses_left = models.PositiveIntegerField(null=True)
    expires_at = models.DateTimeField()
    created_at = models.DateTimeField(auto_now_add=True)
