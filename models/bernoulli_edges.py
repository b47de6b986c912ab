"""An edge block of one's own: Bernoulli edges with no correction for degree. Any method fits it."""

import jax.numpy as jnp
import networkx as nx
import numpy as np
import numpyro
import numpyro.distributions as dist

import comeplus_ppl as cp


class BernoulliEdges(cp.Edges):
    """A pair has an edge with the chance p_k inside community k, and p_out between two."""

    a: float = 1.0
    b: float = 1.0

    shared = ("between_chance",)

    def priors(self):
        return ["inside_chances ~ Beta(a, b)", "between_chance ~ Beta(a, b)"]

    def propensities(self, degrees):
        """Every pair has an exposure of 1, so a sum of exposures counts pairs."""
        return np.ones(len(degrees))

    def sample(self, truncation):
        with numpyro.plate("components", truncation):
            inside = numpyro.sample("inside_chances", dist.Beta(self.a, self.b))
        between = numpyro.sample("between_chance", dist.Beta(self.a, self.b))
        return lambda _: dist.Bernoulli(inside), lambda _: dist.Bernoulli(between)

    # That is enough for SVI. The rest gives belief propagation, CAVI and Gibbs their updates.

    def factors(self, truncation):
        shapes = {"inside_chances": (truncation,), "between_chance": ()}
        return {
            site: cp.factors.Beta(jnp.full(shape, self.a), jnp.full(shape, self.b))
            for site, shape in shapes.items()
        }

    def update(self, site, q, statistics):
        counts = statistics.inside if site == "inside_chances" else statistics.between
        absent = jnp.maximum(counts.exposure - counts.edges, 0)
        return cp.factors.Beta(self.a + counts.edges, self.b + absent)

    def potentials(self, q):
        """An edge adds its log odds, and every pair pays −log(1 − p)."""
        chances = q["inside_chances"], q["between_chance"]
        return tuple(cp.Potentials(p.mean_log - p.mean_log1m, -p.mean_log1m) for p in chances)


model = cp.Model(edges=BernoulliEdges())

if __name__ == "__main__":
    truth = {
        "assignments": np.arange(120) // 40,
        "inside_chances": np.array([0.5, 0.35, 0.25]),
        "between_chance": 0.03,
    }
    edges = cp.simulate(model, nx.path_graph(120), truncation=3, given=truth)["edges"]
    graph = nx.empty_graph(120)
    graph.add_edges_from(edges.tolist())
    fit = cp.fit(graph, model=model)
    chances = fit.posterior.q["inside_chances"].mean[fit.posterior.components]
    print(fit.posterior.model, fit, f"chances of an edge inside: {chances.round(2)}", sep="\n")
