"""What the tasks on actions share: small clips, their descriptors and their framing."""
