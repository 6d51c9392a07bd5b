"""The models, behaviors and checkpoints that the store knows."""

from inference_events.reports.request import Request
from inference_events.reports.sql import LOCATED, counted, statement


def models(request: Request) -> str:
    """The behavior that is named is the one that used the model most."""
    return statement(
        """
        SELECT model_hash,
            max(CASE WHEN place = 1 THEN behavior_hash END) AS behavior_hash,
            max(CASE WHEN place = 1 THEN behavior_name END) AS behavior_name,
            count(*) AS behaviors, sum(events) AS events, sum(uses) AS uses,
            max(weight_size_bytes) AS weight_size_bytes, max(framework) AS framework,
            min(first_seen) AS first_seen, max(last_seen) AS last_seen
        FROM pairs GROUP BY model_hash
        ORDER BY uses DESC, last_seen DESC, model_hash""",
        **counted(request.filters),
        pairs="""
            SELECT model_hash, behavior_hash, behavior_name,
                sum(events) AS events, sum(uses) AS uses,
                max(weight_size_bytes) AS weight_size_bytes, max(framework) AS framework,
                min(first_seen) AS first_seen, max(last_seen) AS last_seen,
                row_number() OVER (
                    PARTITION BY model_hash ORDER BY sum(uses) DESC, behavior_hash
                ) AS place
            FROM counted GROUP BY model_hash, behavior_hash, behavior_name""",
    )


def behaviors(request: Request) -> str:
    """The current model is that of the latest use, or without uses that of the latest file."""
    return statement(
        """
        SELECT behavior_hash, behavior_name, model_hash, origin, models, t.events, t.uses,
            t.first_seen, r.last_seen
        FROM totals t JOIN ranked r USING (behavior_hash) WHERE place = 1
        ORDER BY uses DESC, behavior_name NULLS LAST, behavior_hash""",
        **counted(request.filters),
        totals="""
            SELECT behavior_hash, count(DISTINCT model_hash) AS models,
                sum(events) AS events, sum(uses) AS uses, min(first_seen) AS first_seen
            FROM counted GROUP BY behavior_hash""",
        ranked="""
            SELECT behavior_hash, behavior_name, model_hash, origin, last_seen,
                row_number() OVER (
                    PARTITION BY behavior_hash
                    ORDER BY is_use DESC, last_seen DESC, training_step DESC NULLS LAST,
                        first_seen DESC, model_hash, origin
                ) AS place
            FROM counted""",
    )


def training(request: Request) -> str:
    """The filters choose the checkpoints. Any project counts as a user, whatever they say."""
    return statement(
        """
        SELECT run_hash, run_name, behavior_hash, behavior_name, step, reward, model_hash,
            events, first_seen, coalesce(projects, 0) AS projects
        FROM checkpoints LEFT JOIN used USING (model_hash)
        ORDER BY run_name NULLS LAST, run_hash, behavior_name NULLS LAST, behavior_hash,
            step NULLS LAST, model_hash, reward NULLS LAST""",
        **counted(request.filters),
        checkpoints="""
            SELECT run_hash, run_name, behavior_hash, behavior_name, training_step AS step,
                training_reward AS reward, model_hash,
                sum(events) AS events, min(first_seen) AS first_seen
            FROM counted WHERE run_hash IS NOT NULL
            GROUP BY 1, 2, 3, 4, 5, 6, 7""",
        used=f"""
            SELECT model_hash, count(DISTINCT project_hash) AS projects
            FROM {LOCATED}
                AND ended_at IS NULL AND (is_use = 1 OR is_referenced = 1)
            GROUP BY model_hash""",
    )
