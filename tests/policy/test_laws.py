"""`decide` against a model short enough to read, and the laws that the docs promise."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ambit_core.policy.decide import decide
from ambit_core.policy.model import ActionRequest, Budget, Grant, Policy
from ambit_core.policy.scopes import covers

NOW = 100
LEVEL = {"autonomous": 0, "confirm": 1, "forbidden": 2, "yes": 0, "ask": 1, "no": 2}
DEFAULTS = {"read": "autonomous", "push": "confirm", "refund": "forbidden"}
OWNERS = {"read": "combo:a", "push": "combo:a", "refund": "combo:b"}
PLACES = [None, None, "x:a", "x:a/b", "x:c"]

grants = st.builds(
    Grant,
    subject=st.sampled_from(["act:read", "act:push", "act:refund", "combo:a", "combo:b", "mcp:m"]),
    mode=st.sampled_from(["autonomous", "autonomous", "confirm", "forbidden"]),
    scope=st.sampled_from(PLACES),
    actor=st.sampled_from([None, None, "me", "other"]),
    expires=st.sampled_from([None, None, NOW, NOW + 1]),
    rule=st.sampled_from("pqr"),
    change=st.just(""),
    trusted=st.sampled_from([True, True, False]),
    is_unclear=st.sampled_from([False, False, False, True]),
    up_to=st.none(),  # The model has no limits. They have laws of their own.
)
budgets = st.builds(
    Budget,
    subject=st.sampled_from(["act:push", "combo:b", "combo:a"]),
    limit=st.just(10),
    scope=st.sampled_from(PLACES),
    spent=st.sampled_from([0, 8]),
    resets=st.sampled_from([None, NOW]),
)
policies = st.builds(
    lambda grants, budgets, failing: Policy(grants, budgets, DEFAULTS, OWNERS, failing),
    st.lists(grants, max_size=8),
    st.lists(budgets, max_size=1),
    st.sets(st.sampled_from(["combo:a", "mcp:m"]), max_size=1),
)
requests = st.builds(
    lambda action, target, entry, spend: ActionRequest(
        action, target, entry, actor="me", spend=spend
    ),
    st.sampled_from(list(DEFAULTS)),
    st.sampled_from(PLACES),
    st.sampled_from([None, "mcp:m"]),
    st.sampled_from([None, 2, 5]),
)
thorough = settings(max_examples=400)


def names(request):
    """From the least specific."""
    return [OWNERS[request.action], request.entry, f"act:{request.action}"]


def is_within(scope, target):
    return scope is None or (target is not None and f"{target}/".startswith(f"{scope}/"))


def model_level(some_grants, request):
    covering = [grant for grant in some_grants if is_within(grant.scope, request.target)]
    level = LEVEL[DEFAULTS[request.action]]
    lifts = [g for g in covering if level < 2 or g.subject.startswith("act:")]
    lifts.sort(key=lambda g: (names(request).index(g.subject), len(g.scope or ""), LEVEL[g.mode]))
    if lifts:
        level = LEVEL[lifts[-1].mode]
    if any(grant.mode == "forbidden" for grant in covering):
        level = 2
    strict = [grant for grant in some_grants if grant.scope and grant.mode != "autonomous"]
    if any(request.target is None or grant.is_unclear for grant in strict):
        level = max(level, 1)
    return level


def model(policy, request):
    for budget in policy.budgets:
        applies = request.target is None or is_within(budget.scope, request.target)
        spent = budget.spent if budget.resets is None else 0
        if (
            budget.subject in names(request)
            and applies
            and spent + (request.spend or 0) > budget.limit
        ):
            return 2
    live = [
        grant
        for grant in policy.grants
        if grant.subject in names(request) and grant.expires != NOW and grant.actor != "other"
    ]
    if set(names(request)) & policy.failing:
        live = [grant for grant in live if grant.mode != "autonomous"]
    return max(model_level([g for g in live if g.trusted], request), model_level(live, request))


def level(policy, *asked, **changes):
    return LEVEL[decide(policy._replace(**changes), asked, now=NOW).verdict]


@pytest.mark.slow
@settings(max_examples=1500)
@given(policies, st.lists(requests, min_size=1, max_size=2))
def test_decide_agrees_with_the_model(policy, asked):
    assert level(policy, *asked) == max(model(policy, request) for request in asked)


@thorough
@given(policies, requests, st.data())
def test_a_forbid_always_wins(policy, request, data):
    subject = data.draw(st.sampled_from([name for name in names(request) if name]))
    forbid = Grant(subject, "forbidden", request.target, trusted=data.draw(st.booleans()))
    assert level(policy, request, grants=[*policy.grants, forbid]) == 2


@thorough
@given(policies, requests, st.data())
def test_order_and_repetition_change_nothing(policy, request, data):
    shuffled = policy._replace(grants=data.draw(st.permutations(policy.grants * 2)))
    first, second = (decide(each, [request], now=NOW) for each in (policy, shuffled))
    assert first.verdict == second.verdict


@thorough
@given(policies, requests)
def test_a_failed_check_never_widens(policy, request):
    assert level(policy, request) >= level(policy, request, failing=set())


@thorough
@given(policies, requests)
def test_an_untrusted_project_never_widens(policy, request):
    own = [grant for grant in policy.grants if grant.trusted]
    assert level(policy, request) >= level(policy, request, grants=own)


@thorough
@given(policies, requests)
def test_an_expired_grant_is_no_grant(policy, request):
    live = policy._replace(grants=[grant for grant in policy.grants if grant.expires != NOW])
    assert decide(policy, [request], now=NOW) == decide(live, [request], now=NOW)


@thorough
@given(policies, requests, st.data())
def test_a_limit_never_widens_and_changes_nothing_for_a_spend_within_it(policy, request, data):
    limited = [
        grant._replace(up_to=data.draw(st.sampled_from([None, 3]))) for grant in policy.grants
    ]
    with_limits, without = level(policy, request, grants=limited), level(policy, request)
    assert with_limits == without if request.spend == 2 else with_limits >= without


def test_a_larger_spend_does_not_escape_a_grant_that_asks():
    policy = Policy([Grant("pay", "autonomous"), Grant("pay", "confirm", up_to=10)])
    assert [level(policy, ActionRequest("pay", spend=spend)) for spend in (5, 50)] == [1, 1]


def test_no_grant_lifts_self_protection():
    policy = Policy(
        [Grant("ambit.administer", "autonomous")], defaults={"ambit.administer": "autonomous"}
    )
    assert level(policy, ActionRequest("ambit.administer")) == 2


def test_deleting_a_folder_above_a_protected_path_is_covered():
    policy = Policy([Grant("fs.delete-recursive", "forbidden", "path:/a/keep")])
    levels = [
        level(policy, ActionRequest("fs.delete-recursive", f"path:{p}"))
        for p in ("/", "/a", "/a/b")
    ]
    assert levels == [2, 2, 1]


@pytest.mark.parametrize(
    ("scope", "target", "expected"),
    [
        ("branch:main", "branch:main", True),
        ("branch:main", "branch:main-2", False),
        ("branch:main", "main", True),
        ("main", "branch:main", True),
        ("branch:main", "host:main", False),
        ("branch:release/*", "branch:release/1/2", True),
        ("branch:*-fix", "branch:my-fix", True),
        ("branch:a*a", "branch:a", False),
        ("host:*.Example.com", "host:api.example.COM", True),
        ("host:example.com", "host:example.com.evil.test", False),
        ("path:/a", "path:/a/b", True),
        ("/a/", "path:/a/b", True),
        ("path:/a", "path:/ab", False),
        ("path:/a", "path:/a/../b", False),
        ("path:/", "path:/a", True),
    ],
)
def test_what_a_scope_covers(scope, target, expected):
    assert covers(scope, target) == expected
