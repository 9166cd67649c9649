"""Which columns are named like a secret or a contact detail."""

import re

_INSIDE_NAME = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_SECRET = re.compile(
    r"passw|passphrase|passcode|secret\b|secret ?key|credential|密码|密钥|秘钥|口令|令牌"
    r"|(api|access|private|auth|app|signing|encryption|session|license) ?keys?\b"
    r"|token\b|\b(pwd|pw|salt|t?otp|cv[vc]|mima)\b|\b(pass|pin)( hash| code)?$"
    r"|(recovery|backup|reset) codes?\b"
)
# token_count and password_changed_at say something about a secret, and hold none.
_ABOUT_A_SECRET = re.compile(r" (at|on|date|time|count|type|length|expires|expiry|usage)$|^has ")
_UNSPECIFIC = ("key", "value", "hash", "code", "data")
_CONTACT = re.compile(
    r"e ?mail|phone|mobile|addr|street|passport|wechat|contact|birth|id (card|number)|card n"
    r"|\b(mail|tel|fax|zip|post ?code|postal|ip|qq|ssn|iban|dob)\b"
    r"|邮箱|邮件|电话|手机|地址|住址|微信|身份证|证件|护照|卡号|联系|生日"
)


def words(name: str) -> str:
    """A name as separate words: OrderItems and order_items both give two."""
    return _INSIDE_NAME.sub(" ", name)


def is_secret(table: str, column: str) -> bool:
    """Whether a column is named like a secret. For `api_keys.value`, the table's name says so."""
    name = words(column).lower().strip()
    if name in _UNSPECIFIC:
        name = f"{words(table).lower().removesuffix('s')} {name}"
    return bool(_SECRET.search(name)) and not _ABOUT_A_SECRET.search(name)


def is_personal(table: str, column: str) -> bool:
    """Whether a column is named like a secret or a contact detail."""
    return is_secret(table, column) or bool(_CONTACT.search(words(column).lower()))
