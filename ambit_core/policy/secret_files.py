"""Tell which files hold secrets. On the hook path.

Some files are made to hold them, and count by their name. Others, such as an agent's config or a
shell's start-up file, count only while a secret is written in them.
"""

from __future__ import annotations

from ambit_core.policy import globs, paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from ambit_core.policy.calls import CallSite

_NAMES_TEXT = """
    .env .dev.vars .netrc _netrc .pypirc .git-credentials .pgpass pgpass.conf .mylogin.cnf .htpasswd
    .vault-token .vault_pass .vault_pass.txt .vault-password .s3cfg .passwd-s3fs .authinfo
    .credentials.json application_default_credentials.json credentials.tfrc.json
    id_rsa id_dsa id_ecdsa id_ed25519"""
_NAMES = frozenset(_NAMES_TEXT.split())
_ENDINGS = (".pem", ".key", ".p8", ".p12", ".pfx", ".ppk", ".jks", ".keystore", ".keytab", ".kdbx")
_EXAMPLE_ENDINGS = (".example", ".sample", ".template")
_EXAMPLE_WORDS = frozenset({"example", "sample", "template", "tpl", "dist", "defaults", "schema"})
_PUBLIC_IN_SSH = ("known_hosts", "authorized_keys", "allowed_signers", "config")

# These paths start at the home folder. `.config` also stands for its like on macOS and Windows.
_IN_HOME_TEXT = """
    .claude/.credentials.json .codex/auth.json .gemini/oauth_creds.json .qwen/oauth_creds.json
    .gemini/mcp-oauth-tokens.json .local/share/opencode/auth.json .local/share/amp/secrets.json
    .local/share/opencode/mcp-auth.json .cline/data/secrets.json .mcp-auth
    .config/goose/secrets.yaml .config/cursor/auth.json .config/github-copilot/apps.json
    .config/github-copilot/hosts.json .config/gh/hosts.yml .config/hub .config/git/credentials
    .aws/credentials .aws/sso/cache .aws/cli/cache .azure/accesstokens.json
    .azure/msal_token_cache.json .azure/service_principal_entries.json
    .config/gcloud/credentials.db .config/gcloud/access_tokens.db
    .config/gcloud/legacy_credentials .kube/config .docker/config.json
    .config/containers/auth.json .config/helm/registry/config.json .pulumi/credentials.json
    .fly/config.yml .config/doctl/config.yaml .config/rclone/rclone.conf
    .config/com.vercel.cli/auth.json .kaggle/kaggle.json .local/share/com.vercel.cli/auth.json
    .config/configstore/firebase-tools.json .supabase/access-token .npmrc .gem/credentials
    .local/share/gem/credentials .cargo/credentials .cargo/credentials.toml .composer/auth.json
    .config/composer/auth.json .config/pypoetry/auth.toml .huggingface/token
    .cache/huggingface/token .cache/huggingface/stored_tokens .gnupg/private-keys-v1.d
    .gnupg/secring.gpg .password-store .local/share/keyrings library/keychains
    .config/sops/age/keys.txt"""
_IN_HOME = tuple(f"~/{path}" for path in _IN_HOME_TEXT.split())
_IN_HOME_FOLDERS = tuple(f"{path}/" for path in _IN_HOME)
_SETTINGS_FOLDERS = ("~/library/application support/", "~/appdata/roaming/", "~/appdata/local/")
_ELSEWHERE = ("/etc/shadow/", "/etc/gshadow/", "/run/secrets/", "/var/run/secrets/")

# A file that fits one of these is a secret file only while a secret is written in it.
_MAY_HOLD_NAMES_TEXT = """
    .envrc .flaskenv .secrets .npmrc .yarnrc .yarnrc.yml .my.cnf .terraformrc .sentryclirc .boto
    bunfig.toml pip.conf pip.ini nuget.config gradle.properties local.properties auth.json
    token.json local.settings.json wp-config.php kubeconfig credentials opencode.json
    opencode.jsonc .claude.json .aider.conf.yml"""
_MAY_HOLD_NAMES = frozenset(_MAY_HOLD_NAMES_TEXT.split())
_MAY_HOLD_ENDINGS = (".env", ".tfvars", ".tfstate", ".tfstate.backup", ".kubeconfig", "profile.ps1")
_MAY_HOLD_WORDS = ("mcp", "secret", "credential", "creds", "account", "adminsdk", "key.", "keys.")
_SETTINGS_ENDINGS = (
    *(".json", ".jsonc", ".toml", ".yaml", ".yml", ".ini", ".conf", ".cfg", ".cnf", ".xml"),
    *(".properties", ".fish", ".zsh"),
)
# These hidden folders hold a project's own code or its tools' output, and no one's settings.
_NOT_SETTINGS = ("/.github/", "/.circleci/", "/.devcontainer/", "/.cache/", "/worktrees/")
_EXTENSIONS = frozenset(
    each.rpartition(".")[2]
    for each in (
        *(*_NAMES, *_ENDINGS, *_IN_HOME),
        *(*_MAY_HOLD_NAMES, *_MAY_HOLD_ENDINGS, *_SETTINGS_ENDINGS),
    )
)
_MOST_FILES_READ = 64
_MOST_WORK = 2500


def is_secret_file(path: str, site: CallSite) -> bool:
    """Return whether a path names a file that is made to hold secrets, or that holds one now."""
    return is_credential_file(path, site) or holds_secret(_text_if_suspect(path, site))


def is_credential_file(path: str, site: CallSite) -> bool:
    """Return whether a path names a file that is made to hold secrets, such as `.env`."""
    named = [found for found in paths.spellings(path, site) if _has_secret_name(found)]
    return bool(named) and not _is_shown_harmless(named[0], paths.absolute(path, site), site)


def prints_secret(path: str, site: CallSite, printed: Callable[[str], list[str]]) -> bool:
    """Return whether the lines that `printed` takes from a file's text give away a secret."""
    if is_credential_file(path, site):
        return bool(printed(site.text_of(paths.absolute(path, site) or "") or ""))
    return holds_secret("\n".join(printed(_text_if_suspect(path, site) or "")))


def suspects(pattern: str, site: CallSite) -> Iterator[str]:
    """Yield the files that match a pattern and, judging by their paths, may hold a secret."""
    if not may_match_secret(pattern.rpartition("/")[2]):
        return
    count = 0
    for path in globs.expand(pattern, site, paths.may_hold_own_files, most_work=_MOST_WORK):
        name = path[path.rfind("/") + 1 :]
        if may_match_secret(name) and _is_suspect(paths.from_home(path, site)):
            yield path
            if (count := count + 1) == _MOST_FILES_READ:
                return


def may_match_secret(name: str) -> bool:
    """Return whether a name, or a pattern, has an ending that a secret file may have."""
    start, _, ending = name.lower().rpartition(".")
    return not start or ending in _EXTENSIONS or name[0] == "." or not ending.isalnum()


def holds_secret(text: str | None) -> bool:
    """Return whether a secret is written in the text of a settings file."""
    if not text:
        return False
    from ambit_core.policy.secret_values import has_literal_secret  # It is slow to import.

    return has_literal_secret(text)


def _is_suspect(path: str) -> bool:
    return _has_secret_name(path) or _may_hold_secret(path)


def _has_secret_name(path: str) -> bool:
    folder, _, name = path.rpartition("/")
    if name.startswith((".env.", ".env*", ".dev.vars.")):
        return not name.endswith(_EXAMPLE_ENDINGS)
    if name in _NAMES or name.endswith(_ENDINGS):
        return True
    if folder == "~/.ssh":
        return name.startswith(("id_", "*")) and not name.endswith(".pub")
    if path.startswith("/"):
        is_environment = path.startswith("/proc/") and name == "environ"
        is_host_key = folder == "/etc/ssh" and name.endswith("_key")
        return is_environment or is_host_key or f"{path}/".startswith(_ELSEWHERE)
    path = _as_on_linux(path)
    if globs.has_wildcard(name) and not globs.has_wildcard(folder) and path.startswith("~/."):
        return any(paths.may_be_within(file, path) for file in _IN_HOME)
    return f"{path}/".startswith(_IN_HOME_FOLDERS)


def _as_on_linux(path: str) -> str:
    """Return a path in lower case, with the settings folder of macOS or Windows as `~/.config`."""
    path = path.lower()
    for folder in _SETTINGS_FOLDERS:
        if path.startswith(folder):
            return "~/.config/" + path.removeprefix(folder).replace("github cli/", "gh/")
    return path


def _is_shown_harmless(spelled: str, path: str | None, site: CallSite) -> bool:
    """Return whether a file with a secret's name proves to be a certificate or an example."""
    name = spelled.rpartition("/")[2]
    is_example = name.startswith(".env.") and not _EXAMPLE_WORDS.isdisjoint(name.split("."))
    text = site.text_of(path) if path and (is_example or name.endswith(".pem")) else None
    if text is None:
        return False
    if is_example:
        return not holds_secret(text)
    return "PRIVATE" not in text and ("CERTIFICATE-" in text or "PUBLIC KEY-" in text)


def _text_if_suspect(path: str, site: CallSite) -> str | None:
    """Return the text of a file of a kind in which people write secrets, and otherwise None."""
    found = paths.absolute(path, site)
    is_suspect = found and any(map(_may_hold_secret, paths.spellings(found, site)))
    return site.text_of(found) if found and is_suspect else None


def _may_hold_secret(path: str) -> bool:
    path = _as_on_linux(path)
    folder, _, name = path.rpartition("/")
    if "example" in name or "sample" in name or "template" in name:
        return False
    if name in _MAY_HOLD_NAMES or name.endswith(_MAY_HOLD_ENDINGS) or name.startswith(".env"):
        return True
    is_settings = name.endswith(_SETTINGS_ENDINGS)
    if is_settings and any(word in name for word in _MAY_HOLD_WORDS):
        return True
    if folder == "~/.ssh":
        return not (name.startswith(_PUBLIC_IN_SSH) or name.endswith(".pub"))
    if folder == "~":
        return name.startswith(".")  # These are shells' start-up files and histories, and the like.
    # What remains are the settings that agents and other tools keep near the top of a dot folder.
    _, is_hidden, inside = path.replace("~/.config/", "~/.").rpartition("/.")
    levels = inside.count("/") if is_hidden else 0
    is_plain = "." not in name and (path.startswith("~/.") or name == "config")
    return (
        0 < levels <= 3
        and (is_settings or is_plain)
        and not any(each in f"/.{inside}" for each in _NOT_SETTINGS)
    )
