-- Tells the user's own code from that of libraries, by a frame's FILE:LINE.

-- 0 for the user's own code, 1 for an installed package (which may be the model), and NULL for a
-- framework or Python itself. A framework run from a checkout is recognised by its subfolders.
CREATE MACRO library_rank(source) AS CASE
    WHEN regexp_matches(
            replace(source, '\', '/'),
            '-packages/(jax\w*|flax|optax|equinox|haiku|chex|keras|torch|torchax|torch_xla2?'
            || '|tensorflow|numpy|einops|absl|click|IPython|ipykernel|_?pytest|pluggy|opledger)/'
            || '|(^|/)((jax|optax|haiku|chex)/_src|jax/experimental|flax/(linen|nnx|core|training)'
            || '|optax/(contrib|losses|schedules|transforms|tree_utils)'
            || '|equinox/(nn|internal)|keras/src|torch/nn|torchax/ops|opledger/(ingest|app|api))/'
            || '|(^|/)(equinox/_\w+|absl/app|runpy)\.py:|^<(frozen|embedded) '
        ) THEN NULL
    WHEN regexp_matches(source, '[/\\](site|dist)-packages[/\\]') THEN 1
    WHEN regexp_matches(source, '/lib/python3\.\d+t?/') THEN NULL
    WHEN source <> '' THEN 0
END;
