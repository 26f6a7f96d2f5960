"""The models of reference-fits.json, as a reader would write and start them."""

import json
from collections import Counter
from functools import cache
from pathlib import Path

import dendropy
import numpy as np
from scipy import special, stats

import likelier as lk

_FILE = Path(__file__).with_name("reference-fits.json")
REFERENCE = {fit["id"]: fit for fit in json.loads(_FILE.read_text())["fits"]}

salamanders = lk.load("salamander_counts")
seal = salamanders[salamanders["taxon"] == "DM"]
count, mined = seal["count"], seal["mined"]
sites = np.unique(seal["site"])
site_counts = np.array([count[seal["site"] == site] for site in sites])
site_mined = np.array([mined[seal["site"] == site][0] for site in sites])
detections = (site_counts > 0).sum(axis=1)

penguins = lk.load("penguins")
adelie = penguins[(penguins["species"] == "Adelie") & (penguins["sex"] != "")]
male = adelie["sex"] == "male"
measured = penguins[~np.isnan(penguins["body_mass_g"])]

beetles = lk.load("flour_beetles")
log_dose = np.log10(beetles["dose_mg_l"])
pasture = lk.load("pasture")
anoles = lk.load("anoles")

mice = lk.load("deer_mice")
histories = Counter(zip(*(mice[f"occasion{i}"] for i in range(1, 7)), strict=True))
log_history_factorials = special.gammaln(np.array([*histories.values()]) + 1).sum()


def shared_branch_lengths():
    tree = dendropy.Tree.get(data=lk.load("anole_tree"), schema="newick")
    distance = tree.phylogenetic_distance_matrix()
    tips = {tip.taxon.label: tip for tip in tree.leaf_node_iter()}
    tips = [tips[species] for species in anoles["species"]]
    depth = np.array([tip.distance_from_root() for tip in tips])
    apart = np.array([[distance(a.taxon, b.taxon) for b in tips] for a in tips])
    return (depth[:, None] + depth - apart) / 2


shared = shared_branch_lengths()
own = np.diag(np.diag(shared))


def negbin(y, mu, theta):
    return stats.nbinom.logpmf(y, theta, theta / (theta + mu))


def zero_inflated(log_probability, zero):
    return np.log(zero * (count == 0) + (1 - zero) * np.exp(log_probability))


def salamander_poisson(b0):
    return stats.poisson.logpmf(count, np.exp(b0))


def salamander_negbin(b0, theta):
    return negbin(count, np.exp(b0), theta)


def salamander_zip(b0, zero):
    return zero_inflated(salamander_poisson(b0), zero)


def salamander_zinb(b0, theta, zero):
    return zero_inflated(salamander_negbin(b0, theta), zero)


def salamander_poisson_mined(b0, b1):
    return salamander_poisson(b0 + b1 * mined)


def salamander_negbin_mined(b0, b1, theta):
    return salamander_negbin(b0 + b1 * mined, theta)


def salamander_zip_mined(b0, b1, zero):
    return salamander_zip(b0 + b1 * mined, zero)


def salamander_zinb_mined(b0, b1, theta, zero):
    return salamander_zinb(b0 + b1 * mined, theta, zero)


nodes, weights = special.roots_hermitenorm(200)


def salamander_site_intercepts(b0, b1, sigma):
    mu = np.exp(b0 + b1 * site_mined[:, None] + sigma * nodes)
    given_site = stats.poisson.logpmf(site_counts[:, :, None], mu[:, None, :])
    return special.logsumexp(given_site.sum(axis=1), b=weights / weights.sum(), axis=1)


def penguin_mass_one_mean(mu, sigma):
    return stats.norm.logpdf(adelie["body_mass_g"], mu, sigma)


def penguin_mass_by_sex(mu_female, difference, sigma):
    return penguin_mass_one_mean(mu_female + difference * male, sigma)


def penguin_mass_by_sex_two_sds(mu_female, difference, sigma_female, sigma_male):
    sigma = np.where(male, sigma_male, sigma_female)
    return penguin_mass_by_sex(mu_female, difference, sigma)


def penguin_mass_flipper(b0, b1, sigma):
    mean = b0 + b1 * measured["flipper_length_mm"]
    return stats.norm.logpdf(measured["body_mass_g"], mean, sigma)


def penguin_bill_pooled(b0, b1, sigma):
    mean = b0 + b1 * measured["bill_length_mm"]
    return stats.norm.logpdf(measured["bill_depth_mm"], mean, sigma)


def penguin_bill_species(b0, b1, chinstrap, gentoo, sigma):
    species = measured["species"]
    shift = chinstrap * (species == "Chinstrap") + gentoo * (species == "Gentoo")
    return penguin_bill_pooled(b0 + shift, b1, sigma)


def beetles_killed(p):
    return stats.binom.logpmf(beetles["killed"], beetles["exposed"], p)


def beetle_logit(b0, b1):
    return beetles_killed(special.expit(b0 + b1 * log_dose))


def beetle_probit(b0, b1):
    return beetles_killed(stats.norm.cdf(b0 + b1 * log_dose))


def beetle_cloglog(b0, b1):
    return beetles_killed(1 - np.exp(-np.exp(b0 + b1 * log_dose)))


def beetle_logit_ld50(ld50, slope):
    return beetles_killed(special.expit(slope * np.log10(beetles["dose_mg_l"] / ld50)))


def occupancy_constant(psi, p):
    history = p**detections * (1 - p) ** (4 - detections)
    return np.log(psi * history + (1 - psi) * (detections == 0))


def occupancy_psi_mined(psi_reference, psi_mined, p):
    return occupancy_constant(np.where(site_mined, psi_mined, psi_reference), p)


def occupancy_both_mined(psi_reference, psi_mined, p_reference, p_mined):
    p = np.where(site_mined, p_mined, p_reference)
    return occupancy_psi_mined(psi_reference, psi_mined, p)


def log_orderings(N):
    return special.gammaln(N + 1) - special.gammaln(N - 37) - log_history_factorials


def deermice_m0(N, p):
    return log_orderings(N) + 120 * np.log(p) + (6 * N - 120) * np.log(1 - p)


def deermice_mb(N, p, c):
    first = 38 * np.log(p) + (56 + 6 * (N - 38)) * np.log(1 - p)
    return log_orderings(N) + first + 82 * np.log(c) + 52 * np.log(1 - c)


def anole_lambda(z0, sigma2, lam):
    cov = sigma2 * (lam * shared + (1 - lam) * own)
    return stats.multivariate_normal.logpdf(
        anoles["ln_snout_vent"], np.full(82, z0), cov
    )


def anole_independent(z0, sigma2):
    return anole_lambda(z0, sigma2, 0)


def anole_brownian(z0, sigma2):
    return anole_lambda(z0, sigma2, 1)


def anole_pgls(b0, b1, sigma2):
    mean = b0 + b1 * anoles["ln_snout_vent"]
    return stats.multivariate_normal.logpdf(
        anoles["ln_lamellae"], mean, sigma2 * shared
    )


def pasture_logistic(b1, b2, b3, sigma):
    mean = b1 / (1 + np.exp(b2 - b3 * pasture["growing_time"]))
    return stats.norm.logpdf(pasture["pasture_yield"], mean, sigma)


# Each start is in the order of the function's arguments.
_STARTS = {
    salamander_poisson: [0],
    salamander_negbin: [0, 1],
    salamander_zip: [0, 0.5],
    salamander_zinb: [0, 1, 0.5],
    salamander_poisson_mined: [0, 0],
    salamander_negbin_mined: [0, 0, 1],
    salamander_zip_mined: [0, 0, 0.5],
    salamander_zinb_mined: [0, 0, 1, 0.5],
    salamander_site_intercepts: [0, 0, 1],
    penguin_mass_one_mean: [3000, 100],
    penguin_mass_by_sex: [4000, 0, 500],
    penguin_mass_by_sex_two_sds: [4000, 0, 500, 500],
    penguin_mass_flipper: [0, 0, 1],
    penguin_bill_pooled: [0, 0, 1],
    penguin_bill_species: [0, 0, 0, 0, 1],
    beetle_logit: [0, 0],
    beetle_probit: [0, 1],
    beetle_cloglog: [0, 0],
    beetle_logit_ld50: [50, 1],
    occupancy_constant: [0.5, 0.5],
    occupancy_psi_mined: [0.5, 0.5, 0.5],
    occupancy_both_mined: [0.5, 0.5, 0.5, 0.5],
    deermice_m0: [50, 0.5],
    deermice_mb: [50, 0.5, 0.5],
    anole_independent: [4, 1],
    anole_brownian: [0, 1],
    anole_lambda: [4, 0.1, 0.5],
    anole_pgls: [0, 1, 1],
    pasture_logistic: [100, 1, 0.1, 1],
}
MODELS = {
    loglik.__name__: (
        loglik,
        dict(zip(REFERENCE[loglik.__name__]["estimate"], start, strict=True)),
    )
    for loglik, start in _STARTS.items()
}


@cache
def fitted(name):
    loglik, start = MODELS[name]
    reference = REFERENCE[name]
    bounds = {p: tuple(b) for p, b in reference["bounds"].items() if b != [None, None]}
    is_total = np.ndim(loglik(**start)) == 0
    return lk.mle(loglik, start, bounds=bounds, n=reference["n"] if is_total else None)
