"""A network as safetensors, with its description as JSON under the metadata key `hopjax`."""

import json

from pgx_like.extras import need
from train.export.portable import portable, state_dict
from train.search.policy import Policy


def write(policy: Policy) -> bytes:
    network = portable(policy)
    tensors = state_dict(network) | (
        {} if network.effects is None else {"effects": network.effects}
    )
    return need("safetensors.numpy").save(tensors, {"hopjax": json.dumps(network.card)})
