import { Runner } from './runner.mjs';
import { testEveryCase } from './suite.mjs';

testEveryCase(new Runner());
