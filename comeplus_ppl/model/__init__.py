"""The mixture: a NumPyro model and guide, built of blocks that know their exact updates.

NumPyro is imported inside the methods that declare sites, so that CAVI does not pay for it.
"""
