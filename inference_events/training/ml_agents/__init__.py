"""The output of `mlagents-learn`, after `learn.py`, `stats.py` and `checkpoint_manager.py`.

results/<run>/<Behavior>.onnx                    a copy of the last checkpoint
results/<run>/<Behavior>/<Behavior>-<step>.onnx
results/<run>/<Behavior>/<Behavior>-<step>.pt    saved just before that export
results/<run>/<Behavior>/frozen_graph_def.pb     the last checkpoint, from TensorFlow trainers
results/<run>/<Behavior>/events.out.tfevents.*   one for each start
results/<run>/configuration.yaml                 this and the next two are written at the end
results/<run>/run_logs/training_status.json
results/<run>/run_logs/timers.json

Trainers before 0.17 write `models/<run>/<Behavior>.nn` and `summaries/<run>_<Behavior>/`.
"""
