"""What a run shows: sentences, the terminal summary, figures, the HTML page and LaTeX. Internal."""
