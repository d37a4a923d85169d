"""The segment at a point: easy to compose from itself, and hard to compose from the rest."""
