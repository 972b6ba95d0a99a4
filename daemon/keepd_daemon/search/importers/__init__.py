"""Bringing notes from elsewhere into working memory."""
