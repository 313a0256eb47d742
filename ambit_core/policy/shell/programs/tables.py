"""Tables of what programs do. To add one, list it in `ACTIONS` and, if need be, in `VALUED`."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ambit_core.policy.shell.state import ProgramArguments

# Each of these programs is judged as the one that it maps to.
ALIASES = {
    "ambit_cli": "ambit",
    "ambit_cli.main": "ambit",
    "bootstrap.sh": "ambit",
    "aws-cdk": "cdk",
    "django": "manage.py",
    "django-admin": "manage.py",
    "dotnet-ef": "ef",
    "dotenv-cli": "dotenv",
    "egrep": "grep",
    "fgrep": "grep",
    "firebase-tools": "firebase",
    "flyctl": "fly",
    "gawk": "awk",
    "gcat": "cat",
    "gcp": "cp",
    "genv": "env",
    "gfind": "find",
    "ggrep": "grep",
    "ghead": "head",
    "gmake": "make",
    "gmv": "mv",
    "gradlew": "gradle",
    "gnice": "nice",
    "gnohup": "nohup",
    "grm": "rm",
    "gsed": "sed",
    "gstdbuf": "stdbuf",
    "gtail": "tail",
    "gtar": "tar",
    "gtime": "time",
    "gtimeout": "timeout",
    "hub": "git",
    "kubecolor": "kubectl",
    "gxargs": "xargs",
    "mariadb": "mysql",
    "microk8s.kubectl": "kubectl",
    "mongo": "mongosh",
    "mvnw": "mvn",
    "mycli": "mysql",
    "netlify-cli": "netlify",
    "nodejs": "node",
    "ntl": "netlify",
    "oc": "kubectl",
    "pgcli": "psql",
    "pnpx": "npx",
    "podman": "docker",
    "podman-compose": "docker-compose",
    "py": "python",
    "rake": "rails",
    "sequelize-cli": "sequelize",
    "sls": "serverless",
    "tofu": "terraform",
    "typeorm-ts-node-commonjs": "typeorm",
    "typeorm-ts-node-esm": "typeorm",
    "valkey-cli": "redis-cli",
}

_INSTALL = "package.install"
_PUBLISH = "package.publish"
_DESTROY = "infra.destroy"
_DROP = "db.destroy"
_REMOTE = "remote.exec"
_TASK = "deploy|deploy:*|deploy-*"
_NODE = {
    "install|i|ci|add": _INSTALL,
    "global add": _INSTALL,
    "workspace * add": _INSTALL,
}
_NODE_TASKS = {"publish": _PUBLISH, f"run|run-script {_TASK}": "deploy"}

# Each program maps patterns to actions. A pattern is matched against the operands, from the first:
# `a|b` matches either word, `a*` a prefix, `...` any number of operands and `$` their end. A flag
# in a pattern may stand anywhere among the arguments, and `!-x` means that `-x` must be absent.
ACTIONS: dict[str, dict[str, str]] = {
    "ambit": {
        "approve|reject|apply|rollback|connect|disconnect|trust|forget": "ambit.administer",
        "import|key|protect": "ambit.administer",
        # On a terminal these approve and apply what they draft.
        "add|remove !--draft": "ambit.administer",
        "sync !--draft|--check|--save": "ambit.administer",
        "doctor --fix !--draft": "ambit.administer",
        "authority set|grant|revoke|import": "ambit.administer",
        "credentials rotate": "ambit.administer",
        "budget set|clear": "ambit.administer",
        "--trust|--accept": "ambit.administer",
    },
    "gh": {
        "pr merge": "pr.merge",
        "release create": _PUBLISH,
        "repo|release|gist|run|secret|variable|project|codespace|ssh-key|gpg-key delete": _DESTROY,
        "release delete-asset": _DESTROY,
        "repo deploy-key delete": _DESTROY,
        "issue|label delete": "issues.delete",
        "gist create": "net.upload",
        "release upload": "net.upload",
    },
    "glab": {
        "mr merge|accept": "pr.merge",
        "repo|release|variable delete": _DESTROY,
        "issue|mr delete": "issues.delete",
    },
    # These are package managers.
    "npm": _NODE | _NODE_TASKS,
    "pnpm": _NODE | _NODE_TASKS | {_TASK: "deploy"},
    "yarn": _NODE
    | _NODE_TASKS
    | {"$ !-v": _INSTALL, "npm publish": _PUBLISH, _TASK: "deploy"}
    | {f"workspace * {_TASK}": "deploy", f"workspace * run {_TASK}": "deploy"},
    "bun": _NODE,
    "pip": {"install": _INSTALL},
    "pipx": {"install": _INSTALL},
    "uv": {"pip|tool install": _INSTALL, "add|sync": _INSTALL, "publish": _PUBLISH},
    "poetry": {"install|add": _INSTALL, "publish": _PUBLISH},
    "conda": {"install": _INSTALL},
    "cargo": {"install|add": _INSTALL, "publish": _PUBLISH},
    "go": {"install|get": _INSTALL},
    "gem": {"install": _INSTALL, "push": _PUBLISH},
    "bundle": {"install": _INSTALL},
    **{manager: {"install": _INSTALL} for manager in ("winget", "choco", "scoop")},
    "brew": {"install": _INSTALL},
    "apt": {"install": _INSTALL},
    "apt-get": {"install": _INSTALL},
    "dnf": {"install": _INSTALL},
    "apk": {"add": _INSTALL},
    "twine": {"upload": _PUBLISH},
    # These manage containers.
    "docker": {
        "push": _PUBLISH,
        "image push": _PUBLISH,
        "build --push": _PUBLISH,
        "buildx build --push": _PUBLISH,
        "rm|rmi": "container.remove",
        "container|image|volume|network|system|builder|buildx|compose|pod|service|stack|secret"
        "|config|context|plugin|node|manifest rm|remove|prune": "container.remove",
        "compose down": "container.remove",
    },
    "docker-compose": {"down|rm": "container.remove"},
    # These deploy, or manage infrastructure.
    "deploy.sh": {"": "deploy"},
    "make": {f"... {_TASK} !-n|--just-print": "deploy"},
    "just": {f"... {_TASK} !--show|-s": "deploy"},
    "vercel": {
        "deploy": "deploy",
        "$ --prod": "deploy",
        ".*|/* --prod": "deploy",
        "remove|rm": _DESTROY,
        "project|projects|domains remove|rm": _DESTROY,
    },
    "netlify": {"deploy": "deploy", "sites:delete": _DESTROY},
    "fly": {
        "deploy": "deploy",
        "apps|volumes|volume|vol|machine|machines destroy|delete|rm": _DESTROY,
        "destroy": _DESTROY,
        "ssh console": _REMOTE,
    },
    "wrangler": {
        "deploy": "deploy",
        "pages deploy": "deploy",
        "delete": _DESTROY,
        "d1 delete": _DROP,
        "r2|kv|pages bucket|namespace|project delete": _DESTROY,
    },
    "firebase": {
        "deploy": "deploy",
        "firestore:delete|firestore:databases:delete|database:remove": _DROP,
        "functions:delete|hosting:sites:delete": _DESTROY,
    },
    "serverless": {"deploy": "deploy", "remove": _DESTROY},
    "sam": {"deploy": "deploy", "delete": _DESTROY},
    "sst": {"deploy": "deploy", "remove": _DESTROY},
    "kamal": {"deploy|redeploy|rollback": "deploy", "remove": _DESTROY},
    "railway": {"up": "deploy", "down|delete": _DESTROY, "volume|environment delete": _DESTROY},
    "doctl": {"... delete": _DESTROY},
    "eksctl": {"delete": _DESTROY},
    "helmfile": {"apply|sync": "deploy", "destroy": _DESTROY},
    "terragrunt": {"... apply": "deploy", "... destroy": _DESTROY},
    "cdk": {"deploy": "deploy", "destroy": _DESTROY},
    "pulumi": {"up": "deploy", "destroy": _DESTROY},
    "terraform": {
        "apply !-destroy|--destroy|-help": "deploy",
        "apply -destroy|--destroy": _DESTROY,
        "destroy !-help": _DESTROY,
    },
    "kubectl": {
        "apply": "deploy",
        "set image": "deploy",
        "rollout restart|undo": "deploy",
        "delete": _DESTROY,
    },
    "helm": {"install|upgrade|rollback": "deploy", "uninstall|delete|del|un": _DESTROY},
    "aws": {
        "* delete-*|terminate-* !--dryrun": _DESTROY,
        "s3 rm|rb !--dryrun": _DESTROY,
        "ssm start-session|send-command": _REMOTE,
    },
    "gcloud": {
        "... run|app deploy": "deploy",
        "... delete": _DESTROY,
        "storage rm": _DESTROY,
        "... compute ssh": _REMOTE,
    },
    "az": {"... delete|delete-batch|purge !--dryrun": _DESTROY, "storage remove": _DESTROY},
    "heroku": {
        "run": _REMOTE,
        "destroy|apps:destroy|addons:destroy": _DESTROY,
        "pg:reset|pg:backups:restore": _DROP,
    },
    "ansible-playbook": {"!--syntax-check|--list-hosts|--list-tasks|--list-tags": _REMOTE},
    # These delete from buckets and backups. `network` has the ones that delete as they mirror.
    "gsutil": {"rm|rb": _DESTROY},
    "s3cmd": {"del|rm|rb": _DESTROY},
    "mc": {"rm|rb": _DESTROY},
    "azcopy": {"remove|rm": _DESTROY},
    "restic": {"... forget !-n": _DESTROY},
    "borg": {"delete|prune !-n": _DESTROY},
    # These drop or empty a database.
    "dropdb": {"": _DROP},
    "mysqladmin": {"... drop": _DROP},
    "pg_restore": {"-c|--clean -d|--dbname": _DROP},
    "mongorestore": {"--drop !--dryRun": _DROP},
    "mongoimport": {"--drop": _DROP},
    "bq": {"rm": _DROP},
    "turso": {"db destroy": _DROP},
    "prisma": {"migrate reset": _DROP, "db push --force-reset|--accept-data-loss": _DROP},
    "drizzle-kit": {"push|push:* --force": _DROP},
    "supabase": {"db reset": _DROP, "stop --no-backup": _DROP, "projects delete": _DESTROY},
    "rails": {
        "... db:drop|db:reset|db:drop:*|db:reset:*|db:purge*|db:truncate_all|db:migrate:reset"
        "|db:schema:load*|db:structure:load|db:seed:replant": _DROP,
        "db:migrate VERSION=0": _DROP,
    },
    "manage.py": {"flush|reset_db|reset_schema": _DROP, "migrate * zero !--plan|--fake": _DROP},
    "artisan": {"migrate:fresh|migrate:refresh|migrate:reset|db:wipe !--pretend": _DROP},
    "console": {
        "doctrine:database:drop|doctrine:schema:drop|d:d:d --force|-f": _DROP,
        "doctrine:fixtures:load !--append": _DROP,
    },
    "wp": {"db reset|drop|clean": _DROP, "site empty": _DROP},
    "alembic": {"downgrade base !--sql": _DROP},
    "flask": {"db downgrade base !--sql": _DROP},
    "knex": {"migrate:rollback --all": _DROP},
    "sequelize": {"db:drop|db:migrate:undo:all|db:seed:undo:all": _DROP},
    "typeorm": {"... schema:drop": _DROP},
    "mikro-orm": {"schema:drop|schema:fresh -r|--run": _DROP, "migration:fresh": _DROP},
    "mix": {"... ecto.drop|ecto.drop,|ecto.reset": _DROP, "ecto.rollback --all": _DROP},
    "flyway": {"... clean": _DROP},
    "mvn": {"... flyway:clean|liquibase:dropAll": _DROP},
    "gradle": {"... flywayClean": _DROP},
    "liquibase": {"... drop-all|dropAll": _DROP},
    "dotnet": {"ef database drop": _DROP, "ef database update 0": _DROP},
    "ef": {"database drop": _DROP, "database update 0": _DROP},
    "dbmate": {"... drop": _DROP},
    "goose": {"... reset": _DROP, "... down-to 0": _DROP},
    "migrate": {"... drop": _DROP, "... down $": _DROP},
    "atlas": {"schema clean": _DROP},
    "sqlx": {"database|db drop|reset": _DROP},
    "diesel": {"database reset": _DROP},
}

_COMPOSE = "-f --file -p --project-name --profile --env-file --project-directory --ansi --progress"
_CLICKHOUSE = "-q --query --queries-file -h --host"
_APT = "-o -t -c --option"
_SEARCH = "-e --regexp -f --file -m --max-count -A -B -C --context --after-context --before-context"

# These options take a value that could be mistaken for a subcommand, a flag or a file.
VALUED = {
    "alembic": "-c --config -n --name -x",
    "ambit": "--runtime --db --by --to --from --name --env -e --header -H --transport -t --option "
    "--set --timeout --file --save --format --tool --ignore",
    "apk": "-X --repository -p --root",
    "apt": _APT,
    "apt-get": _APT,
    "awk": "-F -v -f",
    "aws": "--region --profile --endpoint-url --output --query --color --exclude --include --acl"
    " --cache-control --content-type --storage-class --sse --metadata --cli-read-timeout"
    " --cli-connect-timeout --ca-bundle --cli-binary-format",
    "az": "-n --name -g --resource-group --query -o --output --subscription",
    "base64": "-w -o",
    "bq": "--project_id --location --format --dataset_id",
    "bun": "--cwd --filter -F",
    "cargo": "--version --config -Z -C --color",
    "cdk": "--profile -a --app -c --context",
    "clickhouse": _CLICKHOUSE,
    "clickhouse-client": _CLICKHOUSE,
    "cockroach": "-e --execute -f --file --url --host",
    "conda": "-n --name",
    "cp": "-t --target-directory -S",
    "cqlsh": "-e --execute -f --file -u -p -k",
    "curl": "-d --data --data-raw --data-binary --data-ascii --data-urlencode --json -F --form"
    " --form-string -T --upload-file -H --header -X --request -o --output -u --user -A --user-agent"
    " -b --cookie -c --cookie-jar -e --referer -m --max-time --connect-timeout --retry -w"
    " --write-out -x --proxy --url --cacert -E --cert --key -K --config -D --dump-header --resolve"
    " --proto --retry-delay --retry-max-time --max-redirs --limit-rate -r --range -C --output-dir"
    " --unix-socket --oauth2-bearer --netrc-file --aws-sigv4 --interface --noproxy --connect-to",
    "cut": "-d -f -c -b",
    "diff": "-x --exclude -I -U --label",
    "dnf": "--enablerepo --disablerepo --setopt -c",
    "docker": f"{_COMPOSE} -H --host --context -c --config --log-level",
    "docker-compose": _COMPOSE,
    "duckdb": "-c -s -cmd -f -init",
    "firebase": "-P --project --token --config",
    "fly": "-a --app -c --config -C --command",
    "gcloud": "--project --account --configuration --format --filter --region --zone --command",
    "gem": "--version -v",
    "gh": "-R --repo -X --method -t --title -b --body -f -F --field --raw-field -H --header -q --jq"
    " -n --notes --subject --input --hostname",
    "git": "-C -c --git-dir --work-tree --namespace --config-env",
    "glab": "-R --repo -m --message",
    "go": "-C",
    "grep": f"{_SEARCH} --include --exclude --exclude-dir -d",
    "gsutil": "-h -o -u",
    "head": "-n -c",
    "helm": "-n --namespace --kube-context --kubeconfig --version -f --values --set",
    "heroku": "-a --app -r --remote -c --command -f --file",
    "install": "-t --target-directory -m -o -g",
    "jq": "--indent -f --from-file",
    "just": "-f --justfile -d --working-directory",
    "kubectl": "-n --namespace --context --kubeconfig --cluster --user --as -s --server --token -o"
    " --output -c --container -l --selector -f --filename --request-timeout -v",
    "make": "-C --directory -f --file -I -o -W",
    "migrate": "-path -database -source",
    "mongosh": "--eval -f --file --host --port -u --username -p --password",
    "mv": "-t --target-directory -S",
    "mysql": "-e --execute -u --user -h --host -P --port -D --database -S",
    "node": "-e --eval -p --print -r --require --import --loader",
    "npm": "--prefix -w --workspace --registry --loglevel --userconfig --cache -C --tag",
    "op": "--account",
    "perl": "-e -E",
    "pg_restore": "-d --dbname -h --host -p --port -U --username -j --jobs -f --file -t -n -F",
    "pip": "--python --proxy --cache-dir --log --timeout --retries -i --index-url --trusted-host",
    "pnpm": "--filter -F -C --dir --reporter --loglevel",
    "poetry": "-C --directory -P --project",
    "prisma": "--schema --file --url",
    "psql": "-c --command -h --host -p --port -U --username -d --dbname -f --file -v --set -o -F",
    "pulumi": "-C --cwd -s --stack",
    "python": "-c -W -X",
    "rails": "-e",
    "rclone": "--config --exclude --include --filter --transfers --log-file --bwlimit --backup-dir",
    "redis-cli": "-h -p -a -n -u -s -r -i --user --pass --pattern --cacert --cert --key",
    "rg": f"{_SEARCH} -g --glob --iglob -t --type -T --type-not -r --replace -M --max-depth",
    "rsync": "-e --rsh --exclude --include -f --filter --exclude-from --files-from --rsync-path"
    " --chown --chmod --port --bwlimit",
    "scp": "-i -P -o -F -J -l -c -S",
    "sed": "-e --expression -f --file",
    "serverless": "-s --stage -r --region -c --config",
    "snowsql": "-q --query -f --filename",
    "sqlcmd": "-S -U -P -d -Q -q -i -o",
    "sqlite3": "-cmd -init -separator -newline -nullvalue",
    "ssh": "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w",
    "supabase": "--workdir",
    "tail": "-n -c",
    "uv": "--directory --project -p --python --cache-dir --config-file",
    "vercel": "-t --token -S --scope --cwd -e --env -b --build-env -m --meta",
    "wget": "-O --output-document -o -P --header --post-data --post-file --user --password -U -T -t"
    " --method",
    "wrangler": "-c --config -e --env --command --file",
    "xargs": "-n -I -J -L -P -d -E -s -a --max-args --max-procs --delimiter --arg-file",
    "yarn": "--cwd --registry --network-timeout --cache-folder",
}

# These programs act on an environment, which those of one family all choose in the same way.
_FAMILIES = {
    "kubectl": "kubectl helm helmfile flux skaffold istioctl kubectx kubens",
    "local cluster": "kind minikube k3d",
    "aws": "aws cdk sam serverless sst eb eksctl",
    "gcloud": "gcloud gsutil bq",
    "terraform": "terraform terragrunt",
    "ansible": "ansible ansible-playbook",
    "docker": "docker docker-compose",
    "ssh": "ssh scp rsync",
    "postgres": "psql dropdb createdb dropuser createuser pg_restore",
    "mysql": "mysql mysqladmin mysqlimport",
    "client": "mongosh mongorestore mongoimport redis-cli sqlcmd clickhouse-client clickhouse"
    " cockroach",
    "migrations": "rails manage.py artisan console prisma drizzle-kit alembic flask knex sequelize"
    " typeorm mikro-orm mix flyway liquibase dotnet dbmate goose migrate atlas sqlx diesel",
}
_FAMILY_OF = {program: family for family, each in _FAMILIES.items() for program in each.split()}
_ON_THEIR_OWN = (
    "argocd aws-vault az cap curl doctl doppler dotenv dotenvx firebase fly gh heroku infisical"
    " kamal netlify pulumi railway supabase turso vercel wrangler"
)
_FAMILY_OF |= {program: program for program in _ON_THEIR_OWN.split()}
STAGE_VARIABLES = ("ENV", "ENVIRONMENT", "STAGE", "DEPLOY_ENV")
"""The variables by which scripts and tasks are usually told their environment."""
TASK_RUNNERS = ("npm", "pnpm", "yarn", "bun", "make", "just", "task", "mise", "poe")
SHELLS = ("sh", "bash", "zsh", "dash", "ash", "ksh", "mksh")
INTERPRETERS = ("python", "node", "tsx", "ts-node", "ruby", "sh", "bash")
_SCRIPT_ENDINGS = (".sh", ".py", ".js", ".ts", ".rb", "deploy", "release")
# Any other program counts as a script if it is given one of these flags and one of these verbs.
_CHOOSING_FLAGS = "--prod --production --env --environment --stage"
_DEPLOYING_VERBS = "deploy|release|promote|rollback|migrate"


def family_of(program: str, arguments: ProgramArguments) -> str | None:
    """Return the family of programs whose way of choosing an environment this one shares."""
    if program in _FAMILY_OF:
        return _FAMILY_OF[program]
    if program in TASK_RUNNERS or program in INTERPRETERS or program.endswith(_SCRIPT_ENDINGS):
        return "script"
    is_deploy = arguments.has(_CHOOSING_FLAGS) and matches(_DEPLOYING_VERBS, arguments)
    return "script" if is_deploy and program not in ("echo", "printf") else None


def matches(pattern: str, arguments: ProgramArguments) -> bool:
    """Return whether a program's arguments fit a pattern, which is written as in `ACTIONS`."""
    positional = []
    for piece in pattern.split():
        if not piece.startswith(("-", "!")):
            positional.append(piece)
        elif arguments.flags.isdisjoint(piece.lstrip("!").split("|")) != piece.startswith("!"):
            return False
    operands = arguments.operands
    positions = [0]  # These are the operands at which the next piece may match.
    for piece in positional:
        if not positions:
            return False
        if piece == "$":
            return len(operands) in positions
        if piece == "...":
            positions = list(range(positions[0], len(operands)))
        else:
            positions = [
                at + 1 for at in positions if at < len(operands) and _fits(piece, operands[at])
            ]
    return bool(positions)


def _fits(piece: str, operand: str) -> bool:
    return any(
        operand.startswith(choice[:-1]) if choice.endswith("*") else operand == choice
        for choice in piece.split("|")
    )
