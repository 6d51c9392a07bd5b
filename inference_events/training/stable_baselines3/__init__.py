"""The output of Stable-Baselines3, as Godot RL's `stable_baselines3_example.py` leaves it.

logs/sb3/<name>_<number>/events.out.tfevents.*
logs/sb3/<name>_checkpoints/<name>_<step>_steps.zip
<anywhere>.zip     from --save_model_path
<anywhere>.onnx    from --onnx_export_path

No file names another. A zip is tied to its log by the time when learning began, and an export to
its zip by its weights.
"""
