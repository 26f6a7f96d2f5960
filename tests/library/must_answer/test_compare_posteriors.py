"""`compare` of posteriors, against leave-one-out densities in closed form."""

import numpy as np
import pandas as pd
import pytest
from examples import WEIGHTS, both_bayesian_verbs, fit_normal, refusal
from pytest import approx
from scipy import special, stats

import likelier as lk

PRIORS = {"mu": stats.norm(4, 2)}
SDS = {"wide": 2, "right": 0.8, "narrow": 0.5}


def known_sd(sd, values=WEIGHTS):
    return lambda mu: stats.norm.logpdf(values, mu, sd)


def pointwise_score(sd):
    precision = 7 / sd**2 + 1 / 4
    mean = ((WEIGHTS.sum() - WEIGHTS) / sd**2 + 4 / 4) / precision
    return -2 * stats.norm.logpdf(WEIGHTS, mean, np.sqrt(sd**2 + 1 / precision))


@both_bayesian_verbs
def test_scores_differences_and_their_standard_errors(verb):
    posteriors = {name: verb(known_sd(sd), PRIORS) for name, sd in SDS.items()}
    comparison = lk.compare(posteriors)
    tolerance = 0.5 if hasattr(posteriors["wide"], "draws") else 0.01
    for name, sd in SDS.items():
        gaps = pointwise_score(sd) - pointwise_score(0.8)
        found = comparison.score[name], comparison.delta[name], comparison.se[name]
        exact = pointwise_score(sd).sum(), gaps.sum(), np.sqrt(8 * gaps.var(ddof=1))
        assert found == approx(exact, abs=tolerance)
    weights = special.softmax([-delta / 2 for delta in comparison.delta.values()])
    assert list(comparison.weight.values()) == approx(weights)
    table = pd.DataFrame(comparison.table())
    assert list(table["model"]) == sorted(
        SDS, key=lambda n: pointwise_score(SDS[n]).sum()
    )
    assert str(comparison).split()[: table.shape[1]] == list(table)
    assert "n = 8" in str(comparison)


@pytest.fixture(scope="module")
def posterior():
    return lk.grid(known_sd(1), PRIORS)


def test_posteriors_of_different_rows(posterior):
    with refusal(r"\b8\b", r"\b7\b"):
        lk.compare(
            {"all": posterior, "some": lk.grid(known_sd(1, WEIGHTS[1:]), PRIORS)}
        )


def test_a_posterior_and_a_fit_cannot_be_compared(posterior):
    fit = fit_normal(WEIGHTS)
    with refusal("mle", "posterior"):
        lk.compare({"posterior": posterior, "fit": fit})
    with refusal("mle", "posterior"):
        lk.lrt(posterior, fit)


def test_each_kind_of_result_has_its_own_criteria(posterior):
    with refusal("aic", "loo"):
        lk.compare({"only": posterior}, criterion="aic")
    with refusal("aic", "loo"):
        lk.compare({"only": fit_normal(WEIGHTS)}, criterion="loo")
    assert lk.compare({"only": posterior}, criterion="loo").delta["only"] == 0


def test_a_mixed_model_leaves_out_a_group_so_its_rival_must_too(posterior):
    pair = np.arange(8) // 2
    model = lk.varying(known_sd(1), "mu", by=pair)
    mixed = lk.grid(model, PRIORS, fixed={"sd_mu": 0.7})
    with refusal("group", r"\b4\b", r"\b8\b"):
        lk.compare({"mixed": mixed, "pooled": posterior})
    pooled = lk.grid(lambda mu: np.bincount(pair, known_sd(1)(mu)), PRIORS)
    scores = lk.compare({"mixed": mixed, "pooled": pooled}).score

    def evidence(sd, rows):
        cov = np.eye(8) + sd**2 * np.equal.outer(pair, pair) + 4
        return stats.multivariate_normal.logpdf(
            WEIGHTS[rows] - 4, cov=cov[rows][:, rows]
        )

    for name, sd in [("mixed", 0.7), ("pooled", 0)]:
        loo = [evidence(sd, pair >= 0) - evidence(sd, pair != i) for i in range(4)]
        assert scores[name] == approx(-2 * sum(loo), abs=0.01)
