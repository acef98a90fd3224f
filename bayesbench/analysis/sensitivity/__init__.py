"""Would another defensible choice have changed the conclusion?"""
