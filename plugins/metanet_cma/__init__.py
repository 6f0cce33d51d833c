"""CMA-ES."""

import metanet
from metanet_cma.strategy import CovarianceMatrixAdaptation


@metanet.hookimpl
def register_algorithms(register: metanet.Register) -> None:
    register("cma_es", CovarianceMatrixAdaptation)
